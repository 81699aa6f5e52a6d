"""Erasing a speaker from their talks.

Their own words go, with all that was inferred about them and all that a model said to them, since these
retell them in other words. A partner keeps their turns, their answers about themselves and their pay, and
loses only what they quoted.
"""

from collections.abc import Iterator
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from collection.db.locks import lock
from collection.db.steps import in_steps
from collection.lib.questions import Kind, questions_in
from collection.lib.redaction import Redactor
from collection.models import Worker
from conversation.erasure_of_dialogues import at_work_on, blank_dialogues, dialogues_spoken_by
from conversation.live.endings import end_talk
from conversation.live.locks import lock_talk
from conversation.live.waiting_room import stop_waiting
from conversation.models import About, PrivateAnswer, Seat, Talk, Utterance
from quality.models import Flag


def talks_of(worker: Worker) -> QuerySet[Talk]:
    return Talk.objects.filter(pk__in=worker.seats.exclude(talk=None).values("talk"))


def take_out_of_talks(worker: Worker) -> None:
    """Ends the worker's wait, which is paid, or their talk, for which their partner is paid in full."""
    for seat in worker.seats.filter(state=Seat.State.WAITING):
        stop_waiting(seat)
    for pk in talks_of(worker).filter(ending=Talk.Ending.NOT_YET).values_list("pk", flat=True):
        with transaction.atomic():
            talk, seats = lock_talk(pk)
            if not talk.ending:
                end_talk(talk, seats, Talk.Ending.LEFT, by=[each for each in seats if each.worker == worker])


def typed_in(seat: Seat) -> Iterator[str]:
    """Yields the seat's draft, and its ratings in their own words. An option's name is everyone's."""
    yield from map(str, seat.draft.values())
    yield from (seat.ratings[key] for key in free_text_keys(seat))


def free_text_keys(seat: Seat) -> list[str]:
    asked = questions_in(seat.setup.rubric) if seat.ratings else []
    return [each.key for each in asked if each.type == Kind.TEXT and seat.ratings.get(each.key)]


def said_by(worker: Worker) -> Iterator[str]:
    for model in (Utterance, PrivateAnswer):
        yield from model.objects.filter(seat__worker=worker).values_list("text", flat=True)
    for seat in worker.seats.select_related("setup"):
        yield from typed_in(seat)
    yield from Flag.objects.filter(kind__in=Flag.REPORTS, quoted_worker=worker).values_list(
        "reason", flat=True
    )


def erase_talks(worker: Worker, redactor: Redactor) -> None:
    """Erases the worker from one talk at a time. `redactor` takes their words out of a partner's."""
    for [talk] in in_steps(list(talks_of(worker).order_by("pk")), 1):
        with transaction.atomic():
            lock(study=worker.study_id)
            dialogues = dialogues_spoken_by(worker).filter(spoken_in=talk.task_id)
            people = Q(pk__in=talk.seats.values("worker")) | Q(pk__in=at_work_on(dialogues))
            lock(workers=Worker.objects.filter(people))
            blank_dialogues(worker.study, dialogues)
            erase_talk(talk, worker, redactor)
    worker.seats.update(draft={}, ratings=None, browser="")


def erase_talk(talk: Talk, worker: Worker, redactor: Redactor) -> None:
    theirs_or_a_models = Q(seat__worker=worker) | Q(seat=None)
    talk.utterances.filter(theirs_or_a_models).delete()
    talk.answers.filter(theirs_or_a_models | ~Q(about=About.SELF)).delete()
    rows: QuerySet[Any]
    for rows in (talk.utterances.all(), talk.answers.all()):
        for pk, text in rows.values_list("pk", "text"):
            if (left := redactor(text)) != text:
                rows.filter(pk=pk).update(text=left)
    for seat in talk.seats.exclude(worker=worker):
        seat.draft = {}  # It can no longer be sent, and may hold an answer about the worker.
        for key in free_text_keys(seat):
            seat.ratings[key] = redactor(seat.ratings[key])
        seat.save(update_fields=["draft", "ratings"])
