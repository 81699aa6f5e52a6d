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
from collection.models.channel_traits import by_link
from collection.models.custody import Custody
from collection.models.studies import new_key
from collection.pay.budget import NOT_SPENT, STANDING_BONUS, require_within_budget
from collection.pay.decisions import grant_bonuses
from collection.stages import STAGES

# A task counts for at most this many times its worker's median, or this many seconds if that is more.
LONGEST_IN_MEDIANS, ALWAYS_COUNTED_SECONDS = 5, 300
UNPAID = [Visit.State.REJECTED, Visit.State.ABANDONED]


def per_hour(cents: int, seconds: int) -> int | None:
    return round(cents * 3600 / seconds) if seconds else None


@dataclass
class Earnings:
    """One worker's pay, and the seconds of each of their tasks and of their questionnaire."""

    paid_tasks: list[int] = field(default_factory=list)
    unpaid_tasks: list[int] = field(default_factory=list)  # Rejected, or timed out and not paid for.
    questionnaire_seconds: int = 0
    waited_seconds: int = 0  # For a partner.
    cents: int = 0
    last_visit_id: int = 0
    last_batch: Batch | None = None

    @property
    def seconds(self) -> list[int]:
        return self.paid_tasks + self.unpaid_tasks

    @property
    def median_seconds(self) -> float:
        return statistics.median(self.seconds) if self.seconds else 0

    def time_of(self, tasks: list[int]) -> int:
        """Sums the tasks' seconds. The cap keeps a task left open over lunch from counting as labour."""
        longest = max(ALWAYS_COUNTED_SECONDS, round(LONGEST_IN_MEDIANS * self.median_seconds))
        return sum(min(each, longest) for each in tasks)

    @property
    def seconds_beside_tasks(self) -> int:
        return self.questionnaire_seconds + self.waited_seconds

    @property
    def paid_seconds(self) -> int:
        return self.time_of(self.paid_tasks) + (self.seconds_beside_tasks if self.paid_tasks else 0)

    @property
    def hourly_cents(self) -> int | None:
        return per_hour(self.cents, self.time_of(self.seconds) + self.seconds_beside_tasks)

    @property
    def paid_hourly_cents(self) -> int | None:
        return per_hour(self.cents, self.paid_seconds)

    def shortfall_cents(self, target_hourly_cents: int) -> int:
        """Returns what paid work lacks of the target. A top-up for unpaid work would undo its rejection."""
        return max(0, -(-self.paid_seconds * target_hourly_cents // 3600) - self.cents)


def earnings(batches: Collection[Batch], worker_ids: Collection[int] | None = None) -> dict[int, Earnings]:
    by_id = {batch.pk: batch for batch in batches if not batch.imported}
    has_ended = by_link("batch") | Q(state__in=[Visit.State.SUBMITTED, Visit.State.APPROVED, *UNPAID])
    visits = Visit.objects.filter(has_ended, batch__in=by_id, tasks_done__gt=0)
    if worker_ids is not None:
        visits = visits.filter(worker__in=worker_ids)
    after_time_out = Payment.objects.filter(visit__state=Visit.State.ABANDONED).exclude(state__in=NOT_SPENT)
    unpaid = visits.filter(state__in=UNPAID).exclude(by_link("batch"))
    unpaid_ids = set(unpaid.exclude(pk__in=after_time_out.values("visit")).values_list("pk", flat=True))

    earned: dict[int, Earnings] = defaultdict(Earnings)
    rows = visits.order_by("pk").values_list("pk", "worker", "batch", "tasks_done", "state")
    for pk, worker_id, batch_id, tasks, state in rows:
        batch, own = by_id[batch_id], earned[worker_id]
        if pk in unpaid_ids:
            continue
        if state != Visit.State.ABANDONED:  # A visit that timed out is paid by a bonus, which is added below.
            own.cents += batch.unit_reward_cents * (1 if batch.channel_traits.pays_visits else tasks)
        own.last_visit_id, own.last_batch = pk, batch
    work = Assignment.objects.filter(visit__in=visits).exclude(submitted_at=None)
    for worker_id, visit_id, seconds in work.values_list("worker", "visit", "seconds"):
        own = earned[worker_id]
        (own.unpaid_tasks if visit_id in unpaid_ids else own.paid_tasks).append(seconds)
    answered = Visit.objects.filter(batch__in=by_id, questionnaire_seconds__gt=0)
    if worker_ids is not None:
        answered = answered.filter(worker__in=worker_ids)
    for worker_id, spent in answered.values_list("worker", "questionnaire_seconds"):
        if worker_id in earned:  # They may have answered in a visit that had no task.
            earned[worker_id].questionnaire_seconds = spent or 0
    for stage in {batch.stage for batch in by_id.values()}:
        for worker_id, waited in STAGES[stage].waits_in(by_id, worker_ids):
            if worker_id in earned:
                earned[worker_id].waited_seconds += waited
    bonuses = Payment.objects.filter(STANDING_BONUS, visit__batch__in=by_id)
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
    """Lists the shortfalls of workers whose work is in the data set, largest first."""
    earned = earnings(list(study.batches.filter(custody=Custody.HERE)))
    found = []
    for worker in study.workers.filter(excluded=False):
        own = earned.get(worker.pk)
        if own and own.last_batch and (cents := own.shortfall_cents(study.target_hourly_cents)):
            fee_cents = own.last_batch.channel_traits.bonus_fee(own.last_batch, cents)
            found.append(TopUp(worker, own, cents, fee_cents))
    return sorted(found, key=lambda each: (-each.cents, each.worker.pk))


def total_cents(owed: list[TopUp]) -> int:
    return sum(each.cents + each.fee_cents for each in owed)


@transaction.atomic
def pay_top_ups(study: Study, confirmed_cents: int, *, actor: User | None) -> int:
    """Pays all shortfalls or none, and only for the total that was shown. Returns how many."""
    study = lock_all_workers(study.pk)
    owed = top_ups(study)
    if total_cents(owed) != confirmed_cents:
        raise ReflectError(
            "The amounts have changed since you saw them. Nothing was paid; please look again."
        )
    require_within_budget(study, confirmed_cents)
    # A refused top-up is part of these shortfalls, so it must not be sent again as well.
    refused = Payment.objects.filter(visit__batch__study=study, is_top_up=True, state=Payment.State.REFUSED)
    refused.update(state=Payment.State.CANCELLED, error="A later round of top-ups took its place.")
    with speaking(study.language):
        target = local_money(study.target_hourly_cents, study.currency)
        reason = _("To bring your pay up to %(amount)s an hour.") % {"amount": target}
    visits = Visit.objects.prefetch_related("batch").in_bulk([each.earnings.last_visit_id for each in owed])
    if bonuses := [(visits[each.earnings.last_visit_id], each.cents, new_key()) for each in owed]:
        grant_bonuses(study, bonuses, actor=actor, reason=reason, is_top_up=True)
    return len(owed)
