"""Tells the platform of due payments and notices."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta
from itertools import chain
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from collection.channels.base import Platform
from collection.channels.errors import (
    AccountProblem,
    NoFunds,
    NotReceived,
    Refused,
    Unavailable,
    Unreadable,
    UnreadReplies,
)
from collection.channels.reconciling import record_bonuses, record_state
from collection.db.process_locks import require_exclusive
from collection.lib.money import format_money
from collection.models import Batch, Notice, Payment, Visit
from collection.pay.attempts import CalledOff, mark, mark_sending

State = Payment.State
# Prolific pays a bonus "within minutes". One that hasn't shown by now goes to a person.
BONUS_DOUBT = timedelta(minutes=30)
FAILURES_THAT_MEAN_AN_OUTAGE = 3


def unsent_payments(batch: Batch) -> QuerySet[Payment]:
    return Payment.objects.filter(visit__batch=batch, state__in=Payment.ON_ITS_WAY)


def unsent_notices(batch: Batch) -> QuerySet[Notice]:
    return Notice.objects.filter(visit__batch=batch, state__in=Notice.ON_ITS_WAY)


def has_open_business(batch: Batch) -> bool:
    undecided = batch.visits.filter(state__in=[Visit.State.UNVERIFIED, Visit.State.SUBMITTED])
    return undecided.exists() or unsent_payments(batch).exists() or unsent_notices(batch).exists()


def job_lock(batch_id: int) -> str:
    """Names the lock that keeps two jobs from calling the platform for one batch at once."""
    return f"batch-{batch_id}"


def send_everything_due(batch: Batch, platform: Platform, unread: UnreadReplies) -> bool:
    """Sends the batch's due payments and notices. Returns whether there were any."""
    require_exclusive(job_lock(batch.pk))
    related = ["visit__worker", "visit__batch"]
    # A reviewer may still undo feedback whose message waits.
    notices = unsent_notices(batch).exclude(feedback__message_waits_until__gt=timezone.now())
    # Rewards go first. Notices are read last, since a bonus may add one.
    rows: Iterable[Payment | Notice] = chain(
        unsent_payments(batch).select_related(*related).order_by("-kind", "pk"),
        notices.select_related(*related).order_by("pk"),
    )
    failures: list[Unavailable] = []
    anything_due = False
    for row in rows:
        anything_due = True
        try:
            with unread, suppress(CalledOff):
                SENDERS.get(row.kind, send_once)(row, platform)
        except Unavailable as error:  # One row that keeps failing must not hold up the others.
            failures.append(error)
            if len(failures) == FAILURES_THAT_MEAN_AN_OUTAGE:
                break
    if failures:
        raise failures[-1]
    return anything_due


def send_decision(row: Payment | Notice, platform: Platform) -> None:
    """Sends a reward, which approves its visit, or a rejection."""
    wanted = Visit.State.APPROVED if isinstance(row, Payment) else Visit.State.REJECTED
    mark_sending(row)
    try:
        if isinstance(row, Payment):
            platform.approve(row.visit)
        else:
            platform.deliver(row)
    except Refused as error:
        # A repeated decision is refused too, so only the submission itself tells what happened.
        if platform.state_of(row.visit) != wanted:
            mark(row, State.REFUSED, str(error))
            Visit.objects.filter(pk=row.visit_id).update(attention_code=Visit.Attention.REFUSED)
            return
    record_state(row.visit, wanted)
    mark(row, State.DONE)


def send_bonus(payment: Payment, platform: Platform) -> None:
    in_doubt = payment.visit.payments.filter(kind=payment.kind, state__in=[State.SENDING, State.UNKNOWN])
    if payment.state == State.DUE and in_doubt.exists():
        return  # Two at once couldn't be told apart on the submission.
    try:
        is_new_top_up = payment.is_top_up and payment.state == State.DUE and not payment.first_sent_at
        if is_new_top_up and record_bonuses(payment.visit, platform.bonuses_paid(payment.visit)):
            mark(payment, State.CANCELLED, "The platform has paid a bonus that the ledger didn't show.")
            return
        paid = platform.pay_bonus(payment)
    except (Refused, NoFunds) as error:
        # The amount may be a slip of the keyboard, so adding funds doesn't send it.
        mark(payment, State.REFUSED, str(error))
        return
    if paid:
        with transaction.atomic():
            mark(payment, State.DONE)
            if not platform.bonus_carries_reason:
                amount = format_money(payment.cents, payment.currency)
                text = f"We have sent you a bonus of {amount}. {payment.reason}"
                payment.visit.notices.create(kind=Notice.Kind.MESSAGE, text=text, actor=payment.actor)
    elif payment.first_sent_at and timezone.now() - payment.first_sent_at > BONUS_DOUBT:
        mark(payment, State.UNKNOWN, f"The reply was lost. Look on {platform.label} to see if it was paid.")


def send_once(notice: Notice, platform: Platform) -> None:
    if notice.state == State.DUE:
        mark_sending(notice)
        try:
            platform.deliver(notice)
        except (NotReceived, AccountProblem):
            mark(notice, State.DUE)
            raise
        except Refused as error:
            return mark(notice, State.REFUSED, str(error))
        except Unreadable as error:
            mark(notice, State.UNKNOWN, f"{error} It may or may not have been delivered.")
            raise
        except Unavailable:
            pass
        else:
            return mark(notice, State.DONE)
    return mark(notice, State.UNKNOWN, "The reply was lost, so it may or may not have been delivered.")


SENDERS: dict[str, Callable[[Any, Platform], None]] = {
    Payment.Kind.REWARD: send_decision,
    Payment.Kind.BONUS: send_bonus,
    Notice.Kind.REJECTION: send_decision,
}
