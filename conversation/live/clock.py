"""What time does to waits and talks. Pages call for their own, and background work for all."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from collection.models import Assignment
from conversation.live.endings import end_talk, replace_spent_tasks, spent_tasks, walk_out
from conversation.live.locks import lock_talk
from conversation.live.times import OUTAGE, SIGN_OF_LIFE, start_the_turn
from conversation.live.waiting_room import tend_room
from conversation.models import Seat, Talk

Ending = Talk.Ending


def is_out(seat: Seat) -> bool:
    """Whether something outside the talk has taken this person from it, such as a block or another task."""
    worker, is_held = seat.worker, seat.assignment and seat.assignment.status == Assignment.Status.HELD
    return bool(worker.erased_at or worker.blocked or worker.excluded or not is_held)


def keep_time(talk: Talk, seats: list[Seat], *, is_active: bool = False) -> None:
    """Ends a locked talk that someone is out of, or whose time is up. An outage counts against nobody."""
    for seat in seats:
        if seat.state == Seat.State.TALKING and is_out(seat):
            walk_out(talk, seats, seat)
    if talk.ending:
        return
    now = timezone.now()
    if (gap := now - talk.checked_at) > OUTAGE:
        give_time_back(talk, seats, gap)
    talk.checked_at = now
    talk.save(update_fields=["deadline", "closes_at", "checked_at"])
    if is_active or now < min(talk.deadline, talk.closes_at):
        return
    if talk.closes_at < talk.deadline:
        end_talk(talk, seats, Ending.OUT_OF_TIME)
    elif absent := [each for each in seats if not each.has_arrived]:
        end_talk(talk, seats, Ending.IDLE, by=absent)
    elif talk.awaits_model:
        end_talk(talk, seats, Ending.MODEL_FAILED)
    else:
        end_talk(talk, seats, Ending.IDLE, by=[each for each in seats if each.side == talk.next_side])


def give_time_back(talk: Talk, seats: list[Seat], gap: timedelta) -> None:
    talk.deadline, talk.closes_at = talk.deadline + gap, talk.closes_at + gap
    for hold in (each.assignment for each in seats if each.assignment and each.state == Seat.State.TALKING):
        hold.expires_at += gap
        hold.save(update_fields=["expires_at"])


@transaction.atomic
def tend_talk(talk_id: int, *, arriving: Seat | None = None) -> None:
    talk, seats = lock_talk(talk_id)
    for seat in seats:
        if seat == arriving and not seat.has_arrived:
            seat.has_arrived = True
            seat.save(update_fields=["has_arrived"])
            if all(each.has_arrived for each in seats) and not talk.ending:
                start_the_turn(talk, seats)
    keep_time(talk, seats)


def attend(seat: Seat, browser: str = "") -> bool:
    """Notes that the seat's page has called. Returns whether the seat or its talk may have changed.

    Most calls find nothing due, and make no query.
    """
    now = timezone.now()
    if seat.state == Seat.State.WAITING:
        if seat.seen_at and now < min(seat.seen_at + SIGN_OF_LIFE, seat.waits_until):
            return False
        mark = {"browser": browser} if browser else {}
        Seat.objects.filter(pk=seat.pk, state=Seat.State.WAITING).update(seen_at=now, **mark)
        tend_room(seat.setup_id)
        return True
    if seat.state != Seat.State.TALKING or not (talk := seat.talk):
        return False
    if seat.has_arrived and now < min(talk.deadline, talk.closes_at, talk.checked_at + OUTAGE / 2):
        return False
    tend_talk(talk.pk, arriving=seat)
    return True


def tend_everything() -> None:
    """Does for every wait and talk what its pages would, in case they are closed."""
    now, under_way = timezone.now(), Talk.objects.filter(ending=Ending.NOT_YET)
    is_late = Q(deadline__lte=now) | Q(closes_at__lte=now) | Q(checked_at__lt=now - OUTAGE)
    is_barred = Q(worker__erased_at__isnull=False) | Q(worker__blocked=True) | Q(worker__excluded=True)
    talking = Seat.objects.filter(state=Seat.State.TALKING)
    out = talking.filter(is_barred | ~Q(assignment__status=Assignment.Status.HELD))
    if under_way.exists():
        for pk in list(under_way.filter(is_late | Q(pk__in=out.values("talk"))).values_list("pk", flat=True)):
            tend_talk(pk)
        with transaction.atomic():
            idle = under_way.filter(checked_at__gte=now - OUTAGE).select_for_update(
                skip_locked=True, no_key=True
            )
            Talk.objects.filter(pk__in=list(idle.values_list("pk", flat=True))).update(checked_at=now)
    for pk in set(Seat.objects.filter(state=Seat.State.WAITING).values_list("setup", flat=True)):
        tend_room(pk)
    for pk in set(spent_tasks().values_list("study", flat=True)):
        replace_spent_tasks(pk)
