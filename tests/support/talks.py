"""Short ways to live talks in a given state."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F

from collection.batches.lifecycle import launch
from collection.batches.quotes import quote_for
from collection.batches.requests import request_batch
from collection.models import Assignment, Batch
from collection.models.terms import Terms
from collection.places import new_task
from collection.work.identity import Arrival
from collection.work.visits import advance, start_visit
from conversation.live.clock import attend
from conversation.live.times import owes_answers
from conversation.live.turns import answer, say
from conversation.models import TALK_STAGE, Partner, Seat, Setup, Talk
from conversation.questions import private_questions


@transaction.atomic
def open_talks(study, *models, turns=2, ask_before=(2,), reward="1.00", wait_cents=50, rubric=None):
    first = study.partners.count() + 1
    parts, people = range(first, first + (len(models) or 1)), 1 if models else 2
    tasks = [
        new_task(places=people, study=study, dialogue=each, stage=TALK_STAGE, part=part)
        for each in study.dialogues.order_by("pk")
        for part in parts
    ]
    request = request_batch(study, TALK_STAGE, Terms(reward=reward, limit=len(tasks)))
    batch = launch(quote_for(request, tasks), actor=None)
    Batch.objects.filter(pk=batch.pk).update(allowance_cents=0 if models else 2 * len(tasks) * wait_cents)
    setup = Setup.objects.create(
        batch=batch,
        with_model=bool(models),
        turns=turns,
        ask_before=list(ask_before),
        questions=[each._asdict() for each in private_questions(study)],
        rubric=rubric or {},
        wait_minutes=0 if models else 5,
        wait_cents=0 if models else wait_cents,
    )
    for part, model in zip(parts, models or [""], strict=True):
        style = "plain" if model else ""
        Partner.objects.create(
            study=study, setup=setup, number=part, name=model or "person", model=model, style=style
        )
    return Batch.objects.get(pk=batch.pk)


def fresh(seat):
    return Seat.objects.get(pk=seat.pk)


def look(seat):
    """The seat's page calls, as it does every second."""
    for _ in range(2):
        attend(fresh(seat))
    return fresh(seat)


def sit_down(batch, worker_id):
    """Returns the worker's seat once its page has loaded, or None if they are turned away."""
    visit = start_visit(Batch.objects.get(pk=batch.pk), Arrival(worker_id))
    advance(visit)
    seat = visit.seats.filter(state__in=Seat.LIVE).first()
    return seat and look(seat)


def pair(batch, one="ana", other="ben"):
    """Returns the seats of a new talk, in the order of their sides."""
    seats = [sit_down(batch, one), sit_down(batch, other)]
    return sorted(map(look, seats), key=lambda each: each.side)


def take_turn(seat, text=""):
    seat = fresh(seat)
    talk, who = seat.talk, seat.worker.platform_id
    if owes_answers(talk, seat):
        texts = [f"{who} thinks {n} at turn {talk.turn}" for n in range(1, len(talk.setup.questions) + 1)]
        answer(seat, talk.turn, texts)
    return say(seat, talk.said + 1, text or f"{who} says {talk.turn} in talk {talk.pk}.")


def talk_to_the_end(seats):
    for _ in range(seats[0].setup.turns):
        for seat in seats:
            take_turn(seat)
    return fresh(seats[0]).talk


def let_time_pass(seconds, *, server_is_up=True):
    """Moves the times of all waits and talks into the past."""
    gone = timedelta(seconds=seconds)
    for model, names in [
        (Seat, ["joined_at", "waits_until", "seen_at"]),
        (Talk, ["started_at", "deadline", "closes_at", *([] if server_is_up else ["checked_at"])]),
        (Assignment, ["started_at", "expires_at"]),
    ]:
        model.objects.update(**{name: F(name) - gone for name in names})
