"""Flags on an answer that nearly repeats an earlier one. The earlier one is left alone."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from django.db.models import F, Q, QuerySet, Window
from django.db.models.functions import RowNumber

from collection.lib.text import word_count
from collection.models import Assignment, Inference, Response, Study
from quality.flags.answers import Answer, quoted, vectors_of
from quality.flags.scoring import Mask, nearest, priority
from quality.models import Flag

Row = TypeVar("Row", Inference, Response)

NEAR_DUPLICATE = 0.9
# Short lines recur honestly: inferences more than responses, and between people more than within one.
FEWEST_WORDS_IN_OWN_RESPONSE = 4
FEWEST_WORDS_IN_OWN_INFERENCE = 6
FEWEST_WORDS_ACROSS_WORKERS = 8

RECENT_ANSWERS = 1_500
OWN_ASSIGNMENTS = 400


def own_recent_work(answers: list[Answer]) -> list[int]:
    """The latest assignments of these answers' workers, who share one allowance equally."""
    workers = {answer.worker_id for answer in answers}
    work = Assignment.objects.filter(
        worker__in=workers, submitted_at__isnull=False, pk__lte=max(each.assignment_id for each in answers)
    ).annotate(age=Window(RowNumber(), partition_by=F("worker"), order_by="-pk"))
    return list(work.filter(age__lte=max(2, OWN_ASSIGNMENTS // len(workers))).values_list("pk", flat=True))


def neighbours(
    answers: list[Answer], rows: QuerySet[Row], read: Callable[[QuerySet[Row]], list[Answer]]
) -> list[Answer]:
    so_far: Q = Q(pk__lte=max(answer.pk for answer in answers))
    # A worker or a dialogue implies the study.
    in_any_study: QuerySet[Row] = rows.model.objects.filter(so_far)
    dialogue_ids = {answer.dialogue_id for answer in answers}
    on_the_dialogues: QuerySet[Assignment] = Assignment.objects.filter(task__dialogue__in=dialogue_ids)
    found = [
        *answers,
        *read(rows.filter(so_far).order_by("-pk")[: RECENT_ANSWERS + len(answers)]),
        *read(in_any_study.filter(assignment__in=own_recent_work(answers))),
        *read(in_any_study.filter(assignment__in=on_the_dialogues)),
    ]
    return sorted(set(found), key=lambda answer: answer.pk)


def asked_again(answers: list[Answer], others: list[Answer]) -> Mask:
    """Marks the pairs that are about one conversation, but of another cut, set or condition.

    The design asks much the same thing twice there, so like answers are no sign of copying.
    """
    numbers = {place: number for number, place in enumerate({each.place for each in [*answers, *others]})}
    own, theirs = (
        np.array([(each.place.conversation, numbers[each.place]) for each in some])
        for some in (answers, others)
    )
    return np.asarray(np.equal.outer(own[:, 0], theirs[:, 0]) & np.not_equal.outer(own[:, 1], theirs[:, 1]))


def duplicate_flags(
    study: Study, answers: list[Answer], rows: QuerySet[Row], read: Callable[[QuerySet[Row]], list[Answer]]
) -> Iterator[Flag]:
    """Flags the near-duplicates among one stage's `answers`. `rows` holds all of that stage's answers."""
    fewest = FEWEST_WORDS_IN_OWN_RESPONSE if rows.model is Response else FEWEST_WORDS_IN_OWN_INFERENCE

    def comparable(some: list[Answer]) -> list[Answer]:
        """A model repeats itself, and gives all who work on a dialogue the same draft."""
        return [each for each in some if not each.draft and word_count(each.text) >= fewest]

    answers = comparable(answers)
    if not answers:
        return
    others = comparable(neighbours(answers, rows, read))
    vectors = vectors_of(study, (other.text for other in others))

    earlier = np.greater.outer([each.pk for each in answers], [each.pk for each in others])
    same_worker = np.equal.outer([each.worker_id for each in answers], [each.worker_id for each in others])
    is_long = np.array([word_count(answer.text) >= FEWEST_WORDS_ACROSS_WORKERS for answer in answers])
    twins = nearest(
        np.array([vectors[answer.text] for answer in answers]),
        np.array([vectors[other.text] for other in others]),
        earlier & (same_worker | is_long[:, None]) & ~asked_again(answers, others),
    )
    for answer, (index, similarity) in zip(answers, twins, strict=True):
        if similarity >= NEAR_DUPLICATE:
            twin = others[index]
            who = "The same worker" if twin.worker_id == answer.worker_id else "Another worker"
            where = "this dialogue" if twin.dialogue_id == answer.dialogue_id else "another dialogue"
            reason = f"{who} wrote nearly the same for {where}: {quoted(twin.text)}"
            rank = priority(similarity, NEAR_DUPLICATE, 1, (0.4, 0.85))
            yield answer.flag(study, Flag.Kind.DUPLICATE, reason, rank, twin.worker_id)
