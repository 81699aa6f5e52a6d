"""Runs every check over newly submitted work and stores what they find."""

from collections.abc import Iterable

from django.db import transaction

from collection.db.locks import lock_study
from collection.models import Assignment, Dialogue, Inference, Response, Study
from quality.flags.abuse import abuse_flags, chatbot_flags
from quality.flags.answers import inferences_in, read_inferences, read_responses, responses_of
from quality.flags.duplicates import duplicate_flags
from quality.flags.echoes import copy_flags, paraphrase_flags, restating_flags
from quality.flags.relatedness import scores_of, task_scores, unrelated_flags
from quality.flags.typing_signals import paste_flags, script_flags, speed_flags
from quality.models import ERASED_QUOTATION, Flag, TaskScore


def flag_work(study: Study, assignments: list[Assignment]) -> int:
    """Flags the work, and returns how many flags are new. Those that exist stay as they are.

    If the sentence model raises ReflectError, the flags that need no model are already stored, provided
    that the caller has no transaction to roll back.
    """
    inferences = read_inferences(Inference.objects.filter(assignment__in=assignments).order_by("pk"))
    responses = read_responses(Response.objects.filter(assignment__in=assignments).order_by("pk"))
    answers = [*inferences, *responses]
    flags = Flag.objects.filter(assignment__in=assignments)
    before = flags.count()
    dialogues = Dialogue.objects.in_bulk({answer.dialogue_id for answer in answers})
    store(
        speed_flags(study, assignments, answers),
        paste_flags(study, assignments),
        script_flags(study, assignments),
        abuse_flags(study, answers),
        chatbot_flags(study, answers),
        copy_flags(study, responses, dialogues),
    )
    scores = scores_of(study, responses)
    TaskScore.objects.bulk_create(list(task_scores(study, responses, scores)), ignore_conflicts=True)
    store(
        restating_flags(study, inferences, dialogues),
        paraphrase_flags(study, responses, dialogues),
        unrelated_flags(study, responses, scores),
        duplicate_flags(study, inferences, inferences_in(study), read_inferences),
        duplicate_flags(study, responses, responses_of(study), read_responses),
    )
    return flags.count() - before


def store(*found: Iterable[Flag]) -> None:
    """Stores the flags, without the words of anyone who was erased since the texts were read."""
    if not (flags := [flag for each in found for flag in each]):
        return
    with transaction.atomic():
        erased = lock_study(flags[0].study_id).workers.exclude(erased_at=None)
        erased_ids = set(erased.values_list("pk", flat=True))
        work = Assignment.objects.filter(pk__in={flag.assignment_id for flag in flags})
        standing = set(work.exclude(worker__in=erased_ids).values_list("pk", flat=True))
        for flag in flags:
            if flag.quoted_worker_id in erased_ids:
                flag.reason = ERASED_QUOTATION
        kept = [each for each in flags if each.assignment_id in standing]
        Flag.objects.bulk_create(kept, ignore_conflicts=True)
