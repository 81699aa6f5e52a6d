"""Reads the inferences and replies of a page of dialogues, in the order in which exports give them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from collection.models import Assignment, Dialogue, Inference, Question, Response, Study
from quality.controls import dialogue_path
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


def about_page(responses: QuerySet[Response], page: list[Dialogue], study: Study) -> QuerySet[Response]:
    """Narrows the responses to those about these dialogues, oldest first."""
    if study.has_control:  # As a join, this would make SQLite read the whole study for each page.
        work = Assignment.objects.filter(task__dialogue__in=page)
        return responses.filter(assignment__in=work).order_by("pk")
    return responses.filter(inference__dialogue__in=page).order_by("pk")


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
    based: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
    unbased: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
    rows = about_page(responses, page, extras.study).values_list(
        "inference", dialogue_path(extras.study), *paths
    )
    for row in rows:
        (based[row[0]] if row[0] else unbased[row[1]]).append(row[2:])

    def replies(rows: list[tuple[Any, ...]], inference: Record | None, about: Record) -> Replies:
        return [(row[:count], extras.of_reply(inference, *row[count:]) | about) for row in rows]

    inferences = inferences_by_dialogue(page, extras, also)
    for dialogue in page:
        about = extras.of_dialogue(dialogue)
        for written in inferences[dialogue.pk]:
            written.extras.update(about)
            yield dialogue, written, replies(based[written.pk], written.extras, about)
        if controls := unbased.get(dialogue.pk):
            yield dialogue, None, replies(controls, None, about)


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
