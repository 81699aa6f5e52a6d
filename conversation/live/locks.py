from typing import Any

from django.db.models import QuerySet

from collection.db.locks import lock
from collection.db.prepared import prepared
from collection.models import Worker
from conversation.models import ModelRun, Seat, Setup, Talk

WITH_A_SEAT = ["worker", "visit__batch__study", "assignment__task"]


def lock_room(setup_id: int) -> Setup:
    """Locks a waiting room, so that admitting, pairing and drawing partners take turns."""
    # After waiting for a lock, PostgreSQL reads only the locked row again. So the batch is read apart.
    Setup.objects.select_for_update(no_key=True).values_list("pk").get(pk=setup_id)
    return Setup.objects.select_related("batch__study").get(pk=setup_id)


def lock_run(setup_id: int) -> ModelRun:
    """Has whatever spends under a batch's cap on models, or changes it, take turns."""
    return ModelRun.objects.select_for_update().get(setup=setup_id)


def lock_idle(rows: QuerySet[Any]) -> list[int]:
    """Locks the seats or talks that nobody else has locked, and returns their keys."""
    idle = rows.select_for_update(skip_locked=True, no_key=True, of=["self"])
    return list(idle.values_list("pk", flat=True))


@prepared
def talk_with_setup(talk_id: int) -> QuerySet[Talk]:
    return Talk.objects.select_related("setup").filter(pk=talk_id)


@prepared
def seats_in(talk_id: int) -> QuerySet[Seat]:
    return Seat.objects.filter(talk=talk_id).select_related(*WITH_A_SEAT).order_by("side")


def lock_talk(talk_id: int) -> tuple[Talk, list[Seat]]:
    """Locks the talk's people, and returns it and their seats as they are now, side 0 first."""
    lock(workers=Worker.objects.filter(seats__talk=talk_id))
    if not (found := talk_with_setup(talk_id)):
        raise Talk.DoesNotExist
    return found[0], [joined_up(each) for each in seats_in(talk_id)]


def joined_up(seat: Seat) -> Seat:
    """Has the seat's rows share one worker and one visit, so that a change to either shows in all."""
    seat.visit.worker = seat.worker
    if Seat.assignment.is_cached(seat) and seat.assignment:
        seat.assignment.worker, seat.assignment.visit = seat.worker, seat.visit
    return seat
