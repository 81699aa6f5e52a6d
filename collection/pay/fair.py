"""What workers earn by the hour, and topping it up to the study's target."""

import statistics
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, Sum
from django.utils.translation import gettext as _

from collection.db.locks import lock_all_workers
from collection.lib.errors import ReflectError
from collection.lib.languages import local_money, speaking
from collection.models import Assignment, Batch, Payment, Study, Visit, Worker
from collection.models.studies import new_key
from collection.pay.budget import NOT_SPENT, require_within_budget
from collection.pay.decisions import grant_bonuses
from collection.pay.terms import TERMS


@dataclass
class Earnings:
    """One worker's paid work. The median keeps a task left open over lunch from counting as labour."""

    seconds: list[int] = field(default_factory=list)
    cents: int = 0
    last_visit_id: int = 0
    last_batch: Batch | None = None

    @property
    def median_seconds(self) -> float:
        return statistics.median(self.seconds) if self.seconds else 0

    @property
    def hourly_cents(self) -> int | None:
        worked = self.median_seconds * len(self.seconds)
        return round(self.cents * 3600 / worked) if worked else None

    def shortfall_cents(self, target_hourly_cents: int) -> int:
        doubled_seconds = round(2 * self.median_seconds) * len(self.seconds)  # A median can end in a half.
        return max(0, -(-doubled_seconds * target_hourly_cents // 7200) - self.cents)


def earnings(batches: Collection[Batch], worker_ids: Collection[int] | None = None) -> dict[int, Earnings]:
    by_id = {batch.pk: batch for batch in batches if not batch.imported}
    is_paid = Q(batch__channel="link") | Q(state__in=[Visit.State.SUBMITTED, Visit.State.APPROVED])
    is_paid |= Q(
        pk__in=Payment.objects.filter(visit__state=Visit.State.ABANDONED)
        .exclude(state__in=NOT_SPENT)
        .values("visit")
    )
    visits = Visit.objects.filter(is_paid, batch__in=by_id, tasks_done__gt=0)
    if worker_ids is not None:
        visits = visits.filter(worker__in=worker_ids)
    earned: dict[int, Earnings] = defaultdict(Earnings)
    for pk, worker_id, batch_id, tasks, state in visits.order_by("pk").values_list(
        "pk", "worker", "batch", "tasks_done", "state"
    ):
        batch, own = by_id[batch_id], earned[worker_id]
        if state != Visit.State.ABANDONED:  # A visit that timed out is paid by a bonus, which is added below.
            own.cents += batch.unit_reward_cents * (1 if batch.on_platform else tasks)
        own.last_visit_id, own.last_batch = pk, batch
    work = Assignment.objects.filter(visit__in=visits).exclude(submitted_at=None)
    for worker_id, seconds in work.values_list("worker", "seconds"):
        earned[worker_id].seconds.append(seconds)
    bonuses = Payment.objects.filter(visit__batch__in=by_id, kind=Payment.Kind.BONUS).exclude(
        state__in=NOT_SPENT
    )
    for worker_id, cents in bonuses.values_list("visit__worker").annotate(Sum("cents")):
        if worker_id in earned:  # A bonus counts even if its own visit was later rejected.
            earned[worker_id].cents += cents
    return dict(earned)


@dataclass(frozen=True)
class TopUp:
    worker: Worker
    earnings: Earnings
    cents: int
    fee_cents: int


def top_ups(study: Study) -> list[TopUp]:
    """The shortfalls of workers whose work is in the data set, largest first."""
    earned = earnings(list(study.batches.all()))
    found = []
    for worker in study.workers.filter(excluded=False):
        own = earned.get(worker.pk)
        if own and own.last_batch and (cents := own.shortfall_cents(study.target_hourly_cents)):
            fee_cents = TERMS[own.last_batch.channel].bonus_fee(own.last_batch, cents)
            found.append(TopUp(worker, own, cents, fee_cents))
    return sorted(found, key=lambda each: (-each.cents, each.worker.pk))


def total_cents(owed: list[TopUp]) -> int:
    return sum(each.cents + each.fee_cents for each in owed)


@transaction.atomic
def pay_top_ups(study: Study, confirmed_cents: int, *, actor: User) -> int:
    """Pays all shortfalls or none, and only for the total that was shown. Returns how many."""
    study = lock_all_workers(study.pk)
    owed = top_ups(study)
    if total_cents(owed) != confirmed_cents:
        raise ReflectError(
            "The amounts have changed since you saw them. Nothing was paid; please look again."
        )
    require_within_budget(study, confirmed_cents)
    # A refused top-up is part of these shortfalls, so it must not be sent again as well.
    Payment.objects.filter(visit__batch__study=study, is_top_up=True, state=Payment.State.REFUSED).update(
        state=Payment.State.CANCELLED, error="A later round of top-ups took its place."
    )
    with speaking(study.language):
        target = local_money(study.target_hourly_cents, study.currency)
        reason = _("To bring your pay up to %(amount)s an hour.") % {"amount": target}
    visits = Visit.objects.prefetch_related("batch").in_bulk([each.earnings.last_visit_id for each in owed])
    if bonuses := [(visits[each.earnings.last_visit_id], each.cents, new_key()) for each in owed]:
        grant_bonuses(study, bonuses, actor=actor, reason=reason, is_top_up=True)
    return len(owed)
