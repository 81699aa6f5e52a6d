"""When a worker's tasks raise each concern. docs/reference/flags.md gives the reasons for these numbers.

A rule runs again after every task, so each threshold is one that more work doesn't wear down.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from statistics import fmean, pstdev
from typing import NamedTuple

from collection.lib.text import count_of, word_count, words
from collection.stages import STAGES
from quality.concerns.histories import SHARED, Done
from quality.models import Concern, Flag

Kind = Concern.Kind
# A few odd scores, votes or checks can be chance, so a rule that pools them waits for more tasks than one
# that counts what a person can see for themselves.
FEWEST_TASKS, FEWEST_FOR_STATISTICS = 3, 5
# A planted check: how often a careful worker is taken to miss one, and a careless one.
CAREFUL_MISSES, CARELESS_MISSES = 0.15, 0.9
CONVINCING_ODDS = 100
WORDS_IN_A_FRAME = 4
SECONDS_PER_CHOICE = 1
FEWEST_CHOICES = 20
EXPECTED_OTHER_ANSWERS = 10
LEAST_DISAGREEMENT, STANDARD_ERRORS = 0.2, 4


class Finding(NamedTuple):
    evidence: str
    work: list[Done]  # Most telling first.
    strength: float  # From 0 to 1.


class Scale(NamedTuple):
    """A score's mean over careful work, and the lowest mean that raises no concern."""

    mean: float
    enough: float


FOLLOWS = Scale(mean=0.89, enough=0.35)
RELATEDNESS = Scale(mean=3.6, enough=1.2)


def strength(size: float, observations: int, half_at: int = FEWEST_TASKS) -> float:
    """Weighs a pattern's size by its evidence: by half at `half_at` observations, and more with each."""
    return min(1, size) * observations / (observations + half_at)


def low_scores(name: str, scale: Scale, what: str, tasks: list[Done]) -> Finding | None:
    score_of = attrgetter(name)
    scored = sorted((task for task in tasks if score_of(task) is not None), key=score_of)
    if len(scored) < FEWEST_FOR_STATISTICS:
        return None
    mean = fmean(map(score_of, scored))
    if mean >= scale.enough:
        return None
    evidence = (
        f"Over {len(scored)} tasks, their replies score {mean:.2f} for matching {what}. "
        f"Careful work scores about {scale.mean:.1f}, and chance 0."
    )
    return Finding(evidence, scored, strength(1 - mean / scale.mean, len(scored), FEWEST_FOR_STATISTICS))


def in_many(
    found: list[Done], tasks: list[Done], what: str, share: float, fewest: int = FEWEST_TASKS
) -> Finding | None:
    if len(found) < max(fewest, share * len(tasks)):
        return None
    evidence = f"In {len(found)} of {count_of(len(tasks), 'task')}, {what}."
    return Finding(evidence, found, strength(len(found) / len(tasks), len(tasks)))


def often_flagged(kinds: set[str], what: str, share: float, fewest: int, tasks: list[Done]) -> Finding | None:
    return in_many([task for task in tasks if task.flags & kinds], tasks, what, share, fewest)


def repeats_text(tasks: list[Done]) -> Finding | None:
    tasks_with: dict[tuple[str, ...], dict[int, Done]] = defaultdict(dict)
    frames = Counter[tuple[str, ...]]()
    for task in tasks:
        # Short inferences, such as "She is happy", recur honestly.
        texts = [*task.replies, *(text for text in task.inferences if word_count(text) > WORDS_IN_A_FRAME)]
        for text in {tuple(words(text)) for text in texts}:
            # One answer may well fit several cuts of a conversation, so that counts once.
            tasks_with[text].setdefault(task.conversation or task.pk, task)
        for each in map(words, task.replies):
            frames.update({tuple(each[:WORDS_IN_A_FRAME]), tuple(each[-WORDS_IN_A_FRAME:])})
    replies, framed = sum(len(task.replies) for task in tasks), max(frames.values(), default=0)
    if len(tasks) >= FEWEST_TASKS and framed >= max(10, 0.6 * replies):
        evidence = f"{framed} of their {replies} replies begin or end with the same words."
        return Finding(evidence, tasks, strength(framed / replies, len(tasks)))
    alike = list(max(tasks_with.values(), key=len, default={}).values())
    return in_many(alike, tasks, "they gave one and the same answer", 0.4) or often_flagged(
        {Flag.Kind.DUPLICATE}, "an answer nearly repeats one of their own", 0.5, FEWEST_TASKS, tasks
    )


def too_fast(tasks: list[Done]) -> Finding | None:
    timed = [task for task in tasks if task.seconds is not None]
    fast = [
        task
        for task in timed
        if Flag.Kind.FAST in task.flags
        or (not task.replies and (task.seconds or 0) < SECONDS_PER_CHOICE * len(task.choices))
    ]
    return in_many(fast, timed, "they took less time than reading and answering needs", 0.5)


def failed_checks(tasks: list[Done]) -> Finding | None:
    """Wald's sequential test, which a careful worker fails at most once in CONVINCING_ODDS careers."""
    missed = [task for task in tasks if task.passed_check is False]
    passed = sum(task.passed_check is True for task in tasks)
    log_odds = len(missed) * math.log(CARELESS_MISSES / CAREFUL_MISSES)
    log_odds += passed * math.log((1 - CARELESS_MISSES) / (1 - CAREFUL_MISSES))
    if len(tasks) < FEWEST_FOR_STATISTICS or log_odds < math.log(CONVINCING_ODDS):
        return None
    shown = len(missed) + passed
    evidence = f"They missed {len(missed)} of {shown} planted checks."
    return Finding(evidence, missed, strength(len(missed) / shown, shown))


def never_varies(tasks: list[Done]) -> Finding | None:
    for stage in {task.stage for task in tasks}:
        own = [task for task in tasks if task.stage == stage and task.choices]
        choices = [choice for task in own for choice in task.choices]
        if len(own) < FEWEST_FOR_STATISTICS or len({answer for answer, _ in choices}) > 1:
            continue
        usual = STAGES[stage].usual_variety
        expected = sum(
            fmean(each != answer for each in others) if others else usual for answer, others in choices
        )
        # Whoever passes a planted check has given another answer.
        if expected >= EXPECTED_OTHER_ANSWERS and not any(task.passed_check for task in own):
            evidence = (
                f"All {len(choices)} of their answers are the same. About {expected:.0f} "
                "would be expected to differ."
            )
            return Finding(evidence, own, strength(0.7, len(own), FEWEST_FOR_STATISTICS))
    return None


def agreement(answer: str, others: list[str]) -> float:
    return others.count(answer) / len(others)


def disagrees(tasks: list[Done]) -> Finding | None:
    """Compares the worker with the others' agreement among themselves, so hard items harm nobody."""
    gaps = {
        task.pk: [
            fmean(agreement(each, others[:n] + others[n + 1 :]) for n, each in enumerate(others))
            - agreement(answer, others)
            for answer, others in task.choices
            if len(others) > 1
        ]
        for task in tasks
    }
    every = [gap for each in gaps.values() for gap in each]
    compared = sum(map(bool, gaps.values()))
    if len(every) < FEWEST_CHOICES or compared < FEWEST_FOR_STATISTICS:
        return None
    mean = fmean(every)
    if mean < max(LEAST_DISAGREEMENT, STANDARD_ERRORS * pstdev(every) / math.sqrt(len(every))):
        return None
    evidence = (
        f"On {len(every)} answers, they agree with the others {100 * mean:.0f} points less often "
        "than the others agree among themselves."
    )
    worst_first = sorted(tasks, key=lambda task: -sum(gaps[task.pk]))
    return Finding(evidence, worst_first, strength(0.4 + mean, compared, FEWEST_FOR_STATISTICS))


ECHOES: set[str] = {Flag.Kind.COPIES, Flag.Kind.PARAPHRASES, Flag.Kind.RESTATES}
RULES: dict[str, Callable[[list[Done]], Finding | None]] = {
    Kind.IGNORES_INFERENCES: partial(low_scores, "follows", FOLLOWS, "their own inferences"),
    Kind.OFF_TOPIC: partial(low_scores, "relatedness", RELATEDNESS, "their own dialogues"),
    Kind.NEVER_VARIES: never_varies,
    Kind.DISAGREES: disagrees,
    Kind.REPEATS_TEXT: repeats_text,
    Kind.SHARES_TEXT: partial(often_flagged, {SHARED}, "an answer nearly repeats another worker's", 0.4, 3),
    Kind.COPIES_TEXT: partial(often_flagged, ECHOES, "an answer only repeats what the page showed", 0.4, 3),
    Kind.CHATBOT_TEXT: partial(
        often_flagged, {Flag.Kind.CHATBOT}, "an answer has a chatbot's phrase", 0.05, 2
    ),
    Kind.NOT_TYPED: partial(
        often_flagged, {Flag.Kind.PASTE, Flag.Kind.SCRIPTED}, "text was pasted or put in by a program", 0.4, 3
    ),
    Kind.TOO_FAST: too_fast,
    Kind.FAILED_CHECKS: failed_checks,
}
