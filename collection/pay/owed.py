"""What the workers of link batches are owed. The researcher pays them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet, Sum

from collection.lib.money import decimal_amount
from collection.models import Payment, Study, Visit, Worker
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


def visits_with_pay(study: Study) -> QuerySet[Any]:
    is_bonus = Q(payments__kind=Payment.Kind.BONUS) & ~Q(payments__state__in=NOT_SPENT)
    is_paid = Q(payments__state=Payment.State.DONE)
    visits = link_visits(study).annotate(
        bonuses=Sum("payments__cents", filter=is_bonus, default=0),
        paid=Sum("payments__cents", filter=is_paid, default=0),
        paid_for_tasks=Sum("payments__cents", filter=is_paid & ~is_bonus, default=0),
    )
    return visits.select_related("batch", "worker")


def by_worker(visits: Iterable[Any]) -> dict[Worker, Account]:
    found: dict[Worker, Account] = {}
    for visit in visits:
        account = found.setdefault(visit.worker, Account())
        account.tasks += visit.tasks_done
        account.earned += visit.tasks_done * visit.batch.reward_cents
        account.bonuses += visit.bonuses
        account.paid += visit.paid
    return {worker: account for worker, account in found.items() if account.tasks or account.bonuses}


def accounts(study: Study) -> dict[str, Account]:
    return {worker.platform_id: account for worker, account in by_worker(visits_with_pay(study)).items()}


def owed_cents(study: Study) -> int:
    return sum(account.owed for account in accounts(study).values())


def row_for(worker: Worker, account: Account, currency: str) -> list[str]:
    amounts = [account.earned, account.bonuses, account.paid, account.owed]
    return [worker.platform_id, str(account.tasks), *map(decimal_amount, amounts), currency]


def owed_rows(study: Study) -> list[list[str]]:
    return [row_for(*each, study.currency) for each in by_worker(visits_with_pay(study)).items()]
