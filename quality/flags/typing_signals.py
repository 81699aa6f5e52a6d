"""Flags on how an assignment was typed. They are evidence, never proof."""

from collections import defaultdict
from collections.abc import Iterator

from collection.lib.text import count_of
from collection.models import Assignment, Study
from quality.flags.answers import Answer
from quality.flags.scoring import priority
from quality.models import Flag

# About 145 words a minute, with next to no time for reading.
CHARACTERS_PER_SECOND = 12
SECONDS_PER_ANSWER = 1.5
# Most of a typical response. Moving a name or a phrase stays below it.
LARGE_PASTE = 60


def speed_flags(study: Study, assignments: list[Assignment], answers: list[Answer]) -> Iterator[Flag]:
    lengths = defaultdict(list)
    for answer in answers:
        lengths[answer.assignment_id].append(len(answer.text) + len(answer.replacement))
    for assignment in assignments:
        count, characters = len(lengths[assignment.pk]), sum(lengths[assignment.pk])
        needed = int(characters / CHARACTERS_PER_SECOND + count * SECONDS_PER_ANSWER)
        if assignment.seconds < needed:
            yield Flag(
                study=study,
                assignment=assignment,
                kind=Flag.Kind.FAST,
                reason=f"The worker wrote {count_of(characters, 'character')} in "
                f"{count_of(assignment.seconds, 'second')}. "
                f"A very fast typist would need about {count_of(needed, 'second')}.",
                priority=priority(assignment.seconds / needed, 1, 0, (0.3, 0.8)),
            )


def paste_flags(study: Study, assignments: list[Assignment]) -> Iterator[Flag]:
    for assignment in assignments:
        if assignment.largest_paste >= LARGE_PASTE:
            yield Flag(
                study=study,
                assignment=assignment,
                kind=Flag.Kind.PASTE,
                reason=f"The browser reported a paste of {assignment.largest_paste:,} characters. "
                "Check that the answers read as the worker's own.",
                priority=priority(assignment.largest_paste, LARGE_PASTE, 400, (0.3, 0.7)),
            )
