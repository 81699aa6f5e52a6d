"""What the workers of link batches are owed. The researcher pays them."""

from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet, Sum

from collection.db.locks import lock_all_workers
from collection.lib.money import decimal_amount
from collection.models import Payment, Study, Visit
from collection.pay.budget import NOT_SPENT

COLUMNS = ["worker", "tasks", "earned", "bonuses", "paid", "owed", "currency"]


@dataclass
class Account:
    tasks: int = 0
    earned: int = 0
    bonuses: int = 0
    paid: int = 0

    @property
    def owed(self) -> int:
        return self.earned + self.bonuses - self.paid


def link_visits(study: Study) -> QuerySet[Visit]:
    return Visit.objects.filter(batch__study=study, batch__channel="link", batch__imported=False).order_by(
        "pk"
    )


def accounts(study: Study) -> dict[str, Account]:
    by_worker: dict[str, Account] = {}
    is_bonus = Q(payments__kind=Payment.Kind.BONUS) & ~Q(payments__state__in=NOT_SPENT)
    visits = link_visits(study).annotate(
        bonuses=Sum("payments__cents", filter=is_bonus, default=0),
        paid=Sum("payments__cents", filter=Q(payments__state=Payment.State.DONE), default=0),
    )
    for visit in visits.select_related("batch", "worker"):
        account = by_worker.setdefault(visit.worker.platform_id, Account())
        account.tasks += visit.tasks_done
        account.earned += visit.tasks_done * visit.batch.reward_cents
        account.bonuses += visit.bonuses
        account.paid += visit.paid
    return by_worker


def owed_rows(study: Study) -> list[list[str]]:
    return [
        [
            worker_id,
            str(each.tasks),
            *map(decimal_amount, [each.earned, each.bonuses, each.paid, each.owed]),
            study.currency,
        ]
        for worker_id, each in accounts(study).items()
        if each.tasks or each.bonuses
    ]


@transaction.atomic
def take_owed_rows(study: Study, *, actor: User | None) -> list[list[str]]:
    """Returns what is owed and records it as paid, so that the next sheet has only newer work."""
    lock_all_workers(study.pk)
    rows = owed_rows(study)
    paid_out = Sum("payments__cents", filter=Q(payments__kind=Payment.Kind.PAYOUT), default=0)
    for visit in link_visits(study).annotate(paid_out=paid_out).select_related("batch"):
        if cents := visit.tasks_done * visit.batch.reward_cents - visit.paid_out:
            visit.payments.create(
                kind=Payment.Kind.PAYOUT,
                cents=cents,
                currency=study.currency,
                state=Payment.State.DONE,
                actor=actor,
            )
    Payment.objects.filter(visit__in=link_visits(study), state=Payment.State.DUE).update(
        state=Payment.State.DONE
    )
    return rows
