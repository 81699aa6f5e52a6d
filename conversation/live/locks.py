from collection.db.locks import lock
from collection.models import Worker
from conversation.models import Seat, Setup, Talk

WITH_A_SEAT = ["worker", "visit__batch__study", "assignment__task"]


def lock_room(setup_id: int) -> Setup:
    rooms = Setup.objects.select_for_update(no_key=True, of=["self"])
    return rooms.select_related("batch__study").get(pk=setup_id)


def lock_talk(talk_id: int) -> tuple[Talk, list[Seat]]:
    """Locks the talk's people, and returns it and their seats as they are now, side 0 first."""
    lock(workers=Worker.objects.filter(seats__talk=talk_id))
    talk = Talk.objects.select_related("setup").get(pk=talk_id)
    return talk, [joined_up(each) for each in talk.seats.select_related(*WITH_A_SEAT).order_by("side")]


def joined_up(seat: Seat) -> Seat:
    """Has the seat's rows share one worker and one visit, so that a change to either shows in all."""
    seat.visit.worker = seat.worker
    if seat.assignment:
        seat.assignment.worker, seat.assignment.visit = seat.worker, seat.visit
    return seat
