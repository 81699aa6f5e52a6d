"""Payouts: the stored sheets from which a researcher pays link workers."""

from dataclasses import astuple

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from collection.db.locks import lock_study
from collection.lib.errors import ReflectError
from collection.models import Payment, Payout, Study
from collection.pay.owed import COLUMNS, Account, by_worker, link_visits, owed_rows, row_for, visits_with_pay
from collection.studies import audit

State = Payout.State


@transaction.atomic
def make_payout(study: Study, *, actor: User | None) -> Payout | None:
    """A sheet of all that is owed now, or None if nothing is. An open sheet that says the same is reused."""
    lock_study(study.pk)
    visits = list(visits_with_pay(study))
    accounts = by_worker(visits)
    if not (cents := sum(account.owed for account in accounts.values())):
        return None
    unpaid = ((each.pk, each.tasks_done * each.batch.reward_cents - each.paid_for_tasks) for each in visits)
    bonuses = Payment.objects.filter(visit__in=link_visits(study), state=Payment.State.DUE).order_by("pk")
    sheet = {
        "lines": [[worker.pk, *astuple(account)] for worker, account in accounts.items()],
        "rewards": [[pk, owed] for pk, owed in unpaid if owed],
        "bonuses": list(bonuses.values_list("pk", flat=True)),
    }
    last = study.payouts.last()
    if last and last.state == State.OPEN and all(getattr(last, name) == sheet[name] for name in sheet):
        return last
    payout = study.payouts.create(number=last.number + 1 if last else 1, cents=cents, **sheet)
    audit.record(study, payout, f"Made {payout} of {payout.total}", actor=actor)
    return payout


def find_payout(study: Study, number: int) -> Payout:
    if payout := study.payouts.filter(number=number).first():
        return payout
    raise ReflectError(f"{study.name} has no payout {number}.")


def payout_to_mark(study: Study, *, actor: User | None) -> Payout | None:
    """The sheet that was last handed out and isn't paid, or else a new one."""
    return study.payouts.filter(state=State.OPEN).last() or make_payout(study, actor=actor)


def sheet_rows(study: Study, payout: Payout | None) -> list[list[str]]:
    """Without a payout, these are the workers' settled accounts."""
    if payout is None:
        return owed_rows(study)
    workers = {worker.pk: worker for worker in study.workers.all()}
    return [row_for(workers[pk], Account(*amounts), study.currency) for pk, *amounts in payout.lines]


def sheet_table(study: Study, payout: Payout | None) -> list[list[str]]:
    """With its header, and with how to pay each worker if a batch has asked."""
    rows = sheet_rows(study, payout)
    if not study.batches.exclude(ask_payment="").exists():
        return [COLUMNS, *rows]
    pay_to = dict(study.workers.values_list("platform_id", "pay_to"))
    return [[*COLUMNS, "pay_to"], *([*row, pay_to[row[0]]] for row in rows)]


@transaction.atomic
def mark_paid(payout: Payout, *, actor: User | None) -> None:
    """Records this sheet's amounts as paid, and nothing newer."""
    study = lock_study(payout.study_id)
    payout.refresh_from_db()
    if payout.state == State.PAID:
        raise ReflectError(f"{payout} is already marked as paid.")
    if payout.state == State.REPLACED:
        raise ReflectError(
            f"{payout} is out of date: another was marked as paid, or one of its bonuses was called off."
        )
    paid = {"state": Payment.State.DONE, "payout": payout}
    rewards = (
        Payment(
            visit_id=pk, kind=Payment.Kind.PAYOUT, cents=cents, currency=study.currency, actor=actor, **paid
        )
        for pk, cents in payout.rewards
    )
    Payment.objects.bulk_create(rewards, batch_size=500)
    Payment.objects.filter(pk__in=payout.bonuses).update(**paid)
    study.payouts.filter(state=State.OPEN).update(state=State.REPLACED)  # They may hold the same work.
    payout.state, payout.paid_at = State.PAID, timezone.now()
    payout.save(update_fields=["state", "paid_at"])
    audit.record(study, payout, f"Marked {payout} as paid", actor=actor)


@transaction.atomic
def unmark_paid(payout: Payout, *, actor: User | None) -> None:
    study = lock_study(payout.study_id)
    if not study.payouts.filter(pk=payout.pk, state=State.PAID).update(state=State.OPEN, paid_at=None):
        raise ReflectError(f"{payout} is not marked as paid.")
    payout.payments.filter(kind=Payment.Kind.PAYOUT).update(state=Payment.State.CANCELLED)
    payout.payments.filter(kind=Payment.Kind.BONUS).update(state=Payment.State.DUE, payout=None)
    audit.record(study, payout, f"Unmarked {payout}", actor=actor)
