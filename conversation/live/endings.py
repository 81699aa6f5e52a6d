"""Ending a talk. Everyone who didn't break it off is paid at once, whatever they do on their last page."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from collection.db.after_commit import once_after_commit
from collection.db.locks import lock, unless_held_up
from collection.models import Task
from collection.pay.budget import fund_withheld_places
from collection.places import replace_task
from collection.work.assignments import accept_live_work, return_task
from conversation.live.locks import lock_talk
from conversation.live.waiting_room import stop_waiting
from conversation.models import TALK_STAGE, Seat, Talk

Ending, Outcome = Talk.Ending, Seat.Outcome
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
    talk.save(update_fields=["said", "ending", "ended_at"])
    causers, others = OUTCOMES[ending]
    for seat in seats:
        if seat.state == Seat.State.TALKING:
            release(seat, causers if seat in (by or []) else others)
    once_after_commit(replace_spent_tasks, talk.study_id, robust=True)


def release(seat: Seat, outcome: str) -> None:
    assert seat.assignment
    if outcome in Seat.BROKE_OFF:
        return_task(seat.assignment)
    else:
        accept_live_work(seat.assignment)
    seat.state, seat.outcome = Seat.State.ENDED, outcome
    seat.save(update_fields=["state", "outcome"])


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
    with transaction.atomic():
        talk, seats = lock_talk(seat.talk_id) if seat.talk_id else (None, [])
        for own in seats:
            if talk and own == seat and own.state == Seat.State.TALKING:
                walk_out(talk, seats, own)


def spent_tasks() -> QuerySet[Task]:
    """Finds the tasks on offer whose talk broke off, or has lost someone's work."""
    has_a_gap = Q(free_places__gt=0) | Q(withheld__gt=0)
    is_spent = Q(talk__ending=Ending.FINISHED) & has_a_gap | ~Q(talk__ending__in=["", Ending.FINISHED])
    return Task.objects.filter(is_spent, talk__isnull=False, stage=TALK_STAGE, batch__isnull=False)


def replace_spent_tasks(study_id: int) -> None:
    """Offers each such topic afresh, as far as the money goes. Nobody can join a talk that is over."""
    spent = spent_tasks().filter(study=study_id)
    if spent.exists():
        with unless_held_up():
            for task in lock(study=study_id, tasks=spent).tasks:
                replace_task(task)
            fund_withheld_places(study_id)
