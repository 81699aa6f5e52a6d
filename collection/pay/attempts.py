"""Records a payment call before and after it is sent, so that a crash can't repeat it."""

from django.utils import timezone

from collection.models import Notice, Payment

State = Payment.State


class CalledOff(Exception):
    """A person cancelled the row after the job had read it."""


def mark_sending(row: Payment | Notice) -> None:
    row.first_sent_at = row.first_sent_at or timezone.now()
    unsent = type(row).objects.filter(pk=row.pk, state__in=row.ON_ITS_WAY)
    if not unsent.update(state=State.SENDING, first_sent_at=row.first_sent_at):
        raise CalledOff
    row.state = State.SENDING


def mark(row: Payment | Notice, state: str, error: str = "") -> None:
    row.state, row.error = state, error
    row.save(update_fields=["state", "error"])


def paid_alike(payment: Payment) -> int:
    """Counts the bonuses of this amount that the ledger shows as paid for the visit."""
    return payment.visit.payments.filter(kind=payment.kind, cents=payment.cents, state=State.DONE).count()
