"""Pairing the people who are waiting now, and letting go those whose wait is over."""

from collections.abc import Sequence
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from collection.db.locks import lock
from collection.models import Assignment, Visit, Worker
from collection.work.refusals import Refusal, barred
from conversation.live.company import partners_for
from conversation.live.locks import joined_up, lock_room
from conversation.live.starting import start_talk
from conversation.live.times import GONE, TO_OPEN_THE_ROOM, outage
from conversation.live.waits import end_wait
from conversation.models import Seat

Outcome = Seat.Outcome


def waiting() -> QuerySet[Seat]:
    holds = Assignment.objects.filter(
        worker=OuterRef("worker"), status=Assignment.Status.HELD, placed_by_platform=False
    )
    seats = Seat.objects.filter(state=Seat.State.WAITING).annotate(has_other_work=Exists(holds))
    return seats.select_related("worker", "visit__batch__study").order_by("pk")


def lock_waiting(seat_ids: Sequence[int]) -> list[Seat]:
    """Locks these people, and returns the seats of those who are still waiting."""
    lock(workers=Worker.objects.filter(seats__in=seat_ids))
    return [joined_up(each) for each in waiting().filter(pk__in=seat_ids)]


def how_it_ends(seat: Seat) -> tuple[str, datetime] | None:
    """Gives the outcome of a wait that is over, and the moment up to which it is paid."""
    now, last_seen, visit = timezone.now(), seat.seen_at or seat.joined_at, seat.visit
    refusal = barred(visit.batch, seat.worker)
    is_called_off = refusal in {Refusal.CLOSED, Refusal.PAUSED}
    has_ended = not visit.is_live or visit.state == Visit.State.UNCONFIRMED
    if (refusal and not is_called_off) or has_ended or vars(seat)["has_other_work"]:
        return Outcome.STOPPED_WAITING, last_seen
    # Nobody could be seen during an outage, so whoever isn't back by now is paid as if they had stayed.
    if now - seat.checked_at > outage():
        return Outcome.NO_PARTNER, now
    if min(now, seat.waits_until) - last_seen > (GONE if seat.seen_at else TO_OPEN_THE_ROOM):
        return Outcome.STOPPED_WAITING, last_seen
    return (Outcome.NO_PARTNER, now) if is_called_off or now >= seat.waits_until else None


def let_go(seats: list[Seat]) -> list[Seat]:
    """Ends the waits that are over among these locked people, and returns the others."""
    for seat in seats:
        if ending := how_it_ends(seat):
            end_wait(seat, *ending)
    return [each for each in seats if each.state == Seat.State.WAITING]


@transaction.atomic
def tend_room(setup_id: int) -> None:
    """Ends all the waits that are over. Nobody comes in meanwhile."""
    lock_room(setup_id)
    if over := [each.pk for each in waiting().filter(setup=setup_id) if how_it_ends(each)]:
        let_go(lock_waiting(over))


def tend_wait(seat_id: int) -> None:
    """Ends the wait of someone whose page has just called, or pairs them. With nothing due, it only reads."""
    if not (seat := waiting().select_related("setup").filter(pk=seat_id).first()):
        return
    if how_it_ends(seat):
        with transaction.atomic():
            let_go(lock_waiting([seat_id]))
    elif partners_for(seat.setup, seat.worker, seat.browser):
        pair_up(seat)


@transaction.atomic
def pair_up(seat: Seat) -> None:
    setup = lock_room(seat.setup_id)
    if partners := partners_for(setup, seat.worker, seat.browser):
        pair = let_go(lock_waiting([seat.pk, partners[0]]))
        if len(pair) == setup.people:
            start_talk(setup, pair)


@transaction.atomic
def stop_waiting(seat: Seat) -> bool:
    """Lets someone out of the room. Returns False if they are no longer in it."""
    still_there = lock_waiting([seat.pk])
    for own in still_there:
        own.seen_at = timezone.now()
        end_wait(own, *(how_it_ends(own) or (Outcome.STOPPED_WAITING, own.seen_at)))
    return bool(still_there)
