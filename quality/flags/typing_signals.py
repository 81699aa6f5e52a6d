"""Flags on how an assignment was typed. They are evidence, never proof."""

from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher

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


def untimed_work(ids: list[int]) -> list[int]:
    """The work among these that was loaded from a file which doesn't say how long it took."""
    work = Assignment.objects.filter(pk__in=ids, seconds=0, visit__batch__imported=True)
    return list(work.values_list("pk", flat=True))


def characters_to_type(answer: Answer) -> int:
    """Counts an answer's characters, without those that a model's draft had already put in its box."""
    kept = SequenceMatcher(None, answer.draft, answer.text, autojunk=False) if answer.draft else None
    given = sum(block.size for block in kept.get_matching_blocks()) if kept else 0
    return len(answer.text) + len(answer.replacement) - given


def speed_flags(study: Study, assignments: list[Assignment], answers: list[Answer]) -> Iterator[Flag]:
    written, untimed = defaultdict(list), set(untimed_work([each.pk for each in assignments]))
    for answer in answers:
        written[answer.assignment_id].append(answer)
    for assignment in assignments:
        characters = sum(map(characters_to_type, written[assignment.pk]))
        # A control has no question or inference to read before a reply, and no vote to give.
        prompts = sum(not each.is_control for each in written[assignment.pk])
        needed = int(characters / CHARACTERS_PER_SECOND + prompts * SECONDS_PER_ANSWER)
        if assignment.seconds < needed and assignment.pk not in untimed:
            yield Flag(
                study=study,
                assignment=assignment,
                kind=Flag.Kind.FAST,
                reason=f"The worker wrote {count_of(characters, 'character')} in "
                f"{count_of(assignment.seconds, 'second')}. "
                f"A very fast typist would need about {count_of(needed, 'second')}.",
                priority=priority(assignment.seconds / needed, 1, 0, (0.3, 0.8)),
            )


def characters_entered(assignment: Assignment, *ways: str) -> int:
    return sum(counts.get(way, 0) for counts in assignment.writing.values() for way in ways)


def paste_flags(study: Study, assignments: list[Assignment]) -> Iterator[Flag]:
    for assignment in assignments:
        count = max(assignment.largest_paste, characters_entered(assignment, "pasted", "dropped"))
        if count >= LARGE_PASTE:
            yield Flag(
                study=study,
                assignment=assignment,
                kind=Flag.Kind.PASTE,
                reason=f"The browser reported pasting of {count:,} characters. "
                "Check that the answers read as the worker's own.",
                priority=priority(count, LARGE_PASTE, 400, (0.3, 0.7)),
            )


def script_flags(study: Study, assignments: list[Assignment]) -> Iterator[Flag]:
    for assignment in assignments:
        if (count := characters_entered(assignment, "scripted")) >= LARGE_PASTE:
            yield Flag(
                study=study,
                assignment=assignment,
                kind=Flag.Kind.SCRIPTED,
                reason=f"The browser reported that a program put in {count:,} characters, and that "
                f"{characters_entered(assignment, 'typed'):,} were typed. A writing aid can look the same.",
                priority=priority(count, LARGE_PASTE, 400, (0.5, 0.9)),
            )
