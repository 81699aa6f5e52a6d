"""Pairing the people who are waiting now, and letting go those whose wait is over."""

from itertools import combinations

from django.db import transaction
from django.utils import timezone

from collection.db.locks import lock
from collection.models import Batch, Worker
from collection.work.refusals import barred_person
from conversation.live.locks import WITH_A_SEAT, joined_up, lock_room
from conversation.live.starting import start_talk
from conversation.live.times import GONE, PRESENT
from conversation.live.waits import end_wait
from conversation.models import Seat, Setup

Outcome = Seat.Outcome


def lock_waiting(setup_id: int) -> tuple[Setup, list[Seat]]:
    """Locks the room and everyone in it. Whoever came first is first."""
    setup = lock_room(setup_id)
    waiting = setup.seats.filter(state=Seat.State.WAITING)
    lock(workers=Worker.objects.filter(pk__in=waiting.values("worker")))
    return setup, [joined_up(each) for each in waiting.select_related(*WITH_A_SEAT).order_by("pk")]


@transaction.atomic
def tend_room(setup_id: int) -> None:
    """Ends the waits that are over, and pairs everyone else who is present."""
    setup, seats = lock_waiting(setup_id)
    now = timezone.now()
    for seat in seats:
        last_seen = seat.seen_at or seat.joined_at
        is_barred = barred_person(setup.batch, seat.worker) or not seat.visit.is_live
        if is_barred or min(now, seat.waits_until) - last_seen > GONE:
            end_wait(seat, Outcome.STOPPED_WAITING, last_seen)
        elif now >= seat.waits_until or setup.batch.status == Batch.Status.CLOSED:
            end_wait(seat, Outcome.NO_PARTNER, now)
    present = [each for each in seats if each.seen_at and now - each.seen_at <= PRESENT]
    for pair in combinations(present, 2):
        if all(each.state == Seat.State.WAITING for each in pair) and not may_be_one_person(*pair):
            start_talk(setup, list(pair))


def may_be_one_person(one: Seat, other: Seat) -> bool:
    return bool(marks_of(one) & marks_of(other))


def marks_of(seat: Seat) -> set[tuple[str, str]]:
    marks = {"id": seat.worker.platform_id, "pay": seat.worker.pay_to, "browser": seat.browser}
    return {(kind, mark.casefold()) for kind, mark in marks.items() if mark}


@transaction.atomic
def stop_waiting(seat: Seat) -> bool:
    """Lets someone out of the room. Returns False if they are no longer in it."""
    _, waiting = lock_waiting(seat.setup_id)
    if own := next((each for each in waiting if each == seat), None):
        now = timezone.now()
        end_wait(own, Outcome.NO_PARTNER if now >= own.waits_until else Outcome.STOPPED_WAITING, now)
    return own is not None
