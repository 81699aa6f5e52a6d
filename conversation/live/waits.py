"""Ending a wait, and paying for it."""

from datetime import datetime

from django.db.models import Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from collection.db.locks import require_lock
from collection.lib.languages import speaking
from collection.pay.allowance import allowance_left, grant_from_allowance
from conversation.models import Seat, Setup

SHORTEST_PAID_SECONDS = 5  # Someone who finds a partner at once has not waited.


def can_pay_a_wait(setup: Setup) -> bool:
    # A wait's money becomes a bonus. Read in this order, none is missed as it moves.
    promised = setup.seats.filter(state=Seat.State.WAITING).aggregate(cents=Sum("wait_cents", default=0))
    return not setup.wait_cents or allowance_left(setup.batch) - promised["cents"] >= setup.wait_cents


def earned_by_waiting(seat: Seat, until: datetime) -> int:
    """The share of the whole wait's pay that is due by then, rounded up."""
    whole = int((seat.waits_until - seat.joined_at).total_seconds())
    seconds = min(whole, int((until - seat.joined_at).total_seconds()))
    return -(-seat.wait_cents * seconds // whole) if seconds >= SHORTEST_PAID_SECONDS else 0


def pay_for_wait(seat: Seat, until: datetime) -> None:
    """Notes how long the wait was, and grants its pay. The caller saves the seat."""
    require_lock(worker=seat.worker_id)
    seat.waited_seconds = max(0, int((min(until, seat.waits_until) - seat.joined_at).total_seconds()))
    seat.wait_cents = earned_by_waiting(seat, until)
    with speaking(seat.visit.batch.study.language):
        grant_from_allowance(seat.visit, seat.wait_cents, _("This pays for your wait. Thank you."))


def end_wait(seat: Seat, outcome: str, until: datetime) -> None:
    """Ends a wait without a talk."""
    pay_for_wait(seat, until)
    seat.state, seat.outcome = Seat.State.ENDED, outcome
    seat.save()
    visit = seat.visit
    # A platform pays for a whole visit or for none, so whoever it recruited for nothing gets all of it.
    if outcome == Seat.Outcome.NO_PARTNER and visit.batch.channel_traits.pays_visits:
        visit.finished_at = timezone.now()
        visit.save(update_fields=["finished_at"])
