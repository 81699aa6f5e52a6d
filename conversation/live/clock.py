"""What time does to waits and talks. Pages call for their own, and background work for all."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from collection.db.prepared import Update, prepared_update
from collection.models import Assignment
from conversation.live.endings import is_barred, keep_time
from conversation.live.locks import lock_idle, lock_talk
from conversation.live.replacing import replace_spent_tasks, spent_tasks
from conversation.live.times import SIGN_OF_LIFE, note_arrival, outage
from conversation.live.waiting_room import how_it_ends, tend_room, tend_wait, waiting
from conversation.models import Seat, Talk


@transaction.atomic
def tend_talk(talk_id: int, *, arriving: Seat | None = None) -> None:
    talk, seats = lock_talk(talk_id)
    keep_time(talk, seats, is_active=True)  # An outage's time is given back before a new turn starts.
    for seat in seats:
        if seat == arriving:
            note_arrival(talk, seats, seat)
    if timezone.now() >= min(talk.deadline, talk.closes_at):
        keep_time(talk, seats)


@prepared_update
def note_sign_of_life(seat_id: int, now: datetime, browser: str) -> Update:
    seat = Seat.objects.filter(pk=seat_id, state=Seat.State.WAITING)
    return seat, {"seen_at": now, "checked_at": now, "browser": browser}


def attend(seat: Seat, browser: str = "") -> bool:
    """Notes that the seat's page has called. Returns whether the seat or its talk may have changed.

    Most calls find nothing due, and make no query.
    """
    now = timezone.now()
    if seat.state == Seat.State.WAITING:
        if seat.seen_at and now < min(seat.seen_at + SIGN_OF_LIFE, seat.waits_until):
            return False
        note_sign_of_life(seat.pk, now, browser or seat.browser)
        tend_wait(seat.pk)
        return True
    if seat.state != Seat.State.TALKING or not (talk := seat.talk):
        return False
    due = min(talk.deadline, talk.closes_at, talk.checked_at + outage() / 2)
    if seat.has_arrived and now < due and not is_barred(seat):
        return False
    tend_talk(talk.pk, arriving=seat)
    return True


def tend_everything() -> None:
    """Does for every wait and talk what its pages would, in case they are closed."""
    tend_talks()
    tend_waits()
    for pk in set(spent_tasks().values_list("study", flat=True)):
        replace_spent_tasks(pk)


def tend_talks() -> None:
    under_way = Talk.objects.filter(ending=Talk.Ending.NOT_YET, study__being_deleted=False)
    if not under_way.exists():
        return
    now = timezone.now()
    is_late = Q(deadline__lte=now) | Q(closes_at__lte=now) | Q(checked_at__lt=now - outage())
    is_out = (
        Q(worker__blocked=True) | Q(worker__excluded=True) | ~Q(assignment__status=Assignment.Status.HELD)
    )
    out = Seat.objects.filter(talk__in=under_way).filter(
        Q(is_out, state=Seat.State.TALKING) | Q(worker__erased_at__isnull=False)
    )
    # Tending many talks takes time, which those that come last must not take for an outage.
    note_looked_at(under_way)
    for pk in list(under_way.filter(is_late | Q(pk__in=out.values("talk"))).values_list("pk", flat=True)):
        tend_talk(pk)


def tend_waits() -> None:
    if seats := list(waiting().filter(worker__study__being_deleted=False)):
        note_looked_at(Seat.objects.filter(state=Seat.State.WAITING))
        for pk in {each.setup_id for each in seats if how_it_ends(each)}:
            tend_room(pk)


@transaction.atomic
def note_looked_at(rows: QuerySet[Any]) -> None:
    """Notes that the server is up, on rows that have seen no outage. A locked one is being looked at."""
    now = timezone.now()
    idle = lock_idle(rows.filter(checked_at__gte=now - outage()))
    rows.model.objects.filter(pk__in=idle).update(checked_at=now)
