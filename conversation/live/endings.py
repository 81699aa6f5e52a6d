"""Ending a talk. Everyone who didn't break it off is paid at once, whatever they do on their last page."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from collection.db.after_commit import once_after_commit
from collection.db.prepared import save
from collection.models import Assignment
from collection.work.assignments import accept_live_work, return_task
from conversation.live.locks import lock_talk
from conversation.live.replacing import replace_spent_tasks
from conversation.live.times import TO_FINISH_TYPING, outage
from conversation.live.waiting_room import stop_waiting
from conversation.models import Seat, Talk

Ending = Talk.Ending
Outcome = Seat.Outcome
# How each ending turns out for whoever caused it, and for the others.
OUTCOMES = {
    Ending.FINISHED: (Outcome.FINISHED, Outcome.FINISHED),
    Ending.LEFT: (Outcome.LEFT, Outcome.PARTNER_LEFT),
    Ending.IDLE: (Outcome.IDLE, Outcome.PARTNER_LEFT),
    Ending.REPORTED: (Outcome.REPORTED, Outcome.PARTNER_LEFT),
    Ending.MODEL_FAILED: (Outcome.MODEL_FAILED, Outcome.MODEL_FAILED),
    Ending.OUT_OF_TIME: (Outcome.OUT_OF_TIME, Outcome.OUT_OF_TIME),
}


def end_talk(talk: Talk, seats: list[Seat], ending: Ending, *, by: list[Seat] | None = None) -> None:
    """Ends a locked talk that is under way."""
    talk.ending, talk.ended_at = ending, timezone.now()
    talk.save(update_fields=["said", "ending", "failure", "ended_at"])
    causers, others = OUTCOMES[ending]
    for seat in seats:
        if seat.state == Seat.State.TALKING:
            release(seat, causers if seat in (by or []) else others)
    once_after_commit(replace_spent_tasks, talk.study_id, robust=True)


def release(seat: Seat, outcome: str) -> None:
    """Ends someone's hold. Their outcome promises pay only if the work could be accepted."""
    assert seat.assignment
    if outcome not in Seat.BROKE_OFF and not accept_live_work(seat.assignment):
        outcome = Outcome.LEFT
    if outcome in Seat.BROKE_OFF:
        return_task(seat.assignment)
    seat.state, seat.outcome = Seat.State.ENDED, outcome
    save(seat, ("state", "outcome"))


def has_said_all(talk: Talk, seat: Seat) -> bool:
    return talk.said > 2 * (talk.setup.turns - 1) + seat.side


def walk_out(talk: Talk, seats: list[Seat], seat: Seat) -> None:
    """Someone with no turn left has done their part, and their partner can still have the last word."""
    if has_said_all(talk, seat):
        release(seat, Outcome.FINISHED)
    else:
        end_talk(talk, seats, Ending.LEFT, by=[seat])


def leave(seat: Seat) -> None:
    """Takes someone out of the waiting room or their talk."""
    if seat.state == Seat.State.WAITING and stop_waiting(seat):
        return
    seat.refresh_from_db(fields=["talk"])
    if not seat.talk_id:
        return
    with transaction.atomic():
        talk, seats = lock_talk(seat.talk_id)
        keep_time(talk, seats)  # Whoever gives up on a partner who is overdue has been left.
        for own in seats:
            if own == seat and own.state == Seat.State.TALKING:
                walk_out(talk, seats, own)


def is_barred(seat: Seat) -> bool:
    return seat.worker.blocked or seat.worker.excluded


def see_who_is_out(talk: Talk, seats: list[Seat]) -> None:
    """Acts on whatever outside the talk has taken someone from it."""
    if erased := [each for each in seats if each.worker.erased_at]:
        end_talk(talk, seats, Ending.LEFT, by=erased)
    for seat in seats:
        if seat.state != Seat.State.TALKING:
            continue
        if seat.assignment and seat.assignment.status != Assignment.Status.HELD:
            walk_out(talk, seats, seat)  # They took another task, or ended their visit on a platform.
        elif is_barred(seat):
            end_talk(talk, seats, Ending.LEFT)  # Barring someone is no refusal to pay them.


def keep_time(talk: Talk, seats: list[Seat], *, is_active: bool = False) -> None:
    """Ends a locked talk that someone is out of, or whose time is up. An outage counts against nobody."""
    if not talk.ending:
        see_who_is_out(talk, seats)
    if talk.ending:
        return
    now = timezone.now()
    if (gap := now - talk.checked_at) > outage():
        give_time_back(talk, seats, gap)
    talk.checked_at = now
    save(talk, ("deadline", "closes_at", "checked_at"))
    if not is_active and now >= min(talk.deadline, talk.closes_at):
        time_out(talk, seats)


def time_out(talk: Talk, seats: list[Seat]) -> None:
    awaited = [each for each in seats if each.side == talk.next_side]
    if talk.closes_at < talk.deadline:
        end_talk(talk, seats, Ending.OUT_OF_TIME)
    elif absent := [each for each in seats if not each.has_arrived]:
        end_talk(talk, seats, Ending.IDLE, by=absent)
    elif talk.awaits_model:
        end_talk(talk, seats, Ending.MODEL_FAILED)
    elif not talk.is_in_overtime and any(has_typed(each) for each in awaited):
        talk.deadline, talk.is_in_overtime = timezone.now() + TO_FINISH_TYPING, True
        save(talk, ("deadline", "is_in_overtime"))
    else:
        end_talk(talk, seats, Ending.IDLE, by=awaited)


def has_typed(seat: Seat) -> bool:
    return any(text for name, text in seat.draft.items() if name == "message" or name.startswith("answer_"))


def give_time_back(talk: Talk, seats: list[Seat], gap: timedelta) -> None:
    talk.deadline, talk.closes_at = talk.deadline + gap, talk.closes_at + gap
    for hold in (each.assignment for each in seats if each.assignment and each.state == Seat.State.TALKING):
        hold.expires_at += gap
        hold.save(update_fields=["expires_at"])
