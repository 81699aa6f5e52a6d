"""Runs every check over newly submitted work and stores what they find."""

from collections.abc import Iterable

from collection.models import Assignment, Dialogue, Inference, Response, Study
from quality.flags.abuse import abuse_flags
from quality.flags.answers import read_inferences, read_responses
from quality.flags.duplicates import duplicate_flags
from quality.flags.echoes import paraphrase_flags, restating_flags
from quality.flags.relatedness import relatedness_scores, responses_of, unrelated_flags
from quality.flags.typing_signals import paste_flags, speed_flags
from quality.models import Flag

__all__ = ["flag_work", "relatedness_scores"]


def flag_work(study: Study, assignments: list[Assignment]) -> int:
    """Returns how many flags are new. Those that exist stay as they are.

    If the sentence model raises ReflectError, the flags that need no model are already stored, provided
    that the caller has no transaction to roll back.
    """
    inferences = read_inferences(Inference.objects.filter(assignment__in=assignments))
    responses = read_responses(Response.objects.filter(assignment__in=assignments))
    answers = [*inferences, *responses]
    flags = Flag.objects.filter(assignment__in=assignments)
    before = flags.count()
    store(
        speed_flags(study, assignments, answers), paste_flags(study, assignments), abuse_flags(study, answers)
    )

    dialogues = Dialogue.objects.in_bulk({answer.dialogue_id for answer in answers})
    store(
        restating_flags(study, inferences, dialogues),
        paraphrase_flags(study, responses, dialogues),
        unrelated_flags(study, responses),
        duplicate_flags(study, inferences, Inference.objects.filter(dialogue__study=study), read_inferences),
        duplicate_flags(study, responses, responses_of(study), read_responses),
    )
    return flags.count() - before


def store(*found: Iterable[Flag]) -> None:
    Flag.objects.bulk_create([flag for flags in found for flag in flags], ignore_conflicts=True)
