"""Reads the inferences and replies of a page of dialogues, in the order in which exports give them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from collection.models import Dialogue, Inference, Question, Response
from quality.export.extras import Extras
from quality.export.records import Record

Replies = list[tuple[tuple[Any, ...], Record]]  # Each one's fields, as they were asked for, and its extras.


class Written(NamedTuple):
    """An inference. A model instance for every row would take longer than the export's queries."""

    pk: int
    question: Question
    text: str
    yes_votes: int
    no_votes: int
    extras: Record
    more: tuple[Any, ...]


def by_inference(
    responses: QuerySet[Response],
    page: list[Dialogue],
    extras: Extras,
    *fields: str,
    also: Sequence[Any] = (),
) -> Iterator[tuple[Dialogue, Written | None, Replies]]:
    """Gives each inference with those fields of its responses, and `also` of its own.

    After a dialogue's inferences come a control's replies to it, if it has any, with None for an inference.
    """
    if not page:
        return
    paths, count = [*fields, *extras.reply_paths], len(fields)
    based, unbased = defaultdict(list), defaultdict(list)
    for row in responses.filter(inference__dialogue__in=page).order_by("pk").values_list("inference", *paths):
        based[row[0]].append(row[1:])
    if extras.has_conditions:
        controls = responses.filter(inference=None, assignment__task__dialogue__in=page).order_by("pk")
        for row in controls.values_list("assignment__task__dialogue", *paths):
            unbased[row[0]].append(row[1:])

    def replies(rows: list[tuple[Any, ...]], inference: Record | None, about: Record) -> Replies:
        return [(row[:count], extras.of_reply(inference, *row[count:]) | about) for row in rows]

    inferences = inferences_by_dialogue(page, extras, also)
    for dialogue in page:
        about = extras.of_dialogue(dialogue)
        for written in inferences[dialogue.pk]:
            written.extras.update(about)
            yield dialogue, written, replies(based[written.pk], written.extras, about)
        if rows := unbased.get(dialogue.pk):
            yield dialogue, None, replies(rows, None, about)


def inferences_by_dialogue(
    page: list[Dialogue], extras: Extras, also: Sequence[Any]
) -> dict[int, list[Written]]:
    questions = Question.objects.filter(study=page[0].study_id).in_bulk()
    inferences = Inference.objects.filter(dialogue__in=page).order_by("question__position", "pk")
    columns = ["dialogue", "pk", "question", "text", "yes_votes", "no_votes", *extras.inference_paths, *also]
    found, count = defaultdict(list), len(extras.inference_paths)
    for dialogue, pk, question, text, yes, no, *rest in inferences.values_list(*columns):
        own = extras.of_inference(*rest[:count])
        found[dialogue].append(Written(pk, questions[question], text, yes, no, own, tuple(rest[count:])))
    return found
