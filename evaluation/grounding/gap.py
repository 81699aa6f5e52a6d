"""The grounding gap: how often a model uses each act where a person did, and whether at the same turns."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from collection.models.dialogues import same_name
from evaluation.grounding.resampling import resampled
from evaluation.models import ORIGINAL, YES, Round
from evaluation.ratings.intervals import Interval, share_interval
from evaluation.ratings.labels import Labels, RoundLabels
from evaluation.ratings.statistics import share

RUBRIC = "grounding"
ACTS = ["clarification", "acknowledgment", "follow_up"]


@dataclass(frozen=True)
class ActGap:
    """Over the turns at which both the person and the model have a label."""

    turns: int
    person_rate: float | None
    person_interval: Interval | None
    model_rate: float | None
    model_interval: Interval | None
    gap: float | None
    gap_interval: Interval | None
    cohen_kappa: float | None
    kappa_interval: Interval | None


def has_the_acts(rated: Round) -> bool:
    return set(ACTS) <= {key for key, _ in rated.criteria} and ORIGINAL in rated.systems


def kappa_of(both: Any, person: Any, model: Any, turns: Any) -> Any:
    """Cohen's kappa from counts, so that it can be worked out for every resample at once."""
    by_chance = (person * (turns - model) + model * (turns - person)) / turns
    return 1 - (person + model - 2 * both) / by_chance


def paired(
    found: RoundLabels, own: dict[int, str], system: str, speaker: str
) -> Iterator[tuple[int, bool, bool]]:
    at_turn: dict[tuple[int, int], dict[str, bool]] = defaultdict(dict)
    for pk, label in own.items():
        if not speaker or same_name(found.items[pk].speaker, speaker):
            at_turn[found.items[pk].dialogue, found.items[pk].turn][found.items[pk].system] = label == YES
    return (
        (pk, each[ORIGINAL], each[system])
        for (pk, _), each in at_turn.items()
        if {ORIGINAL, system} <= each.keys()
    )


def gaps_of(found: RoundLabels, labels: Labels, system: str, speaker: str = "") -> dict[str, ActGap]:
    gaps, seed = {}, found.round.study.seed
    for act in ACTS:
        rows = list(paired(found, labels[act], system, speaker))
        dialogues, person, model = (
            [pk for pk, _, _ in rows],
            [hit for _, hit, _ in rows],
            [hit for _, _, hit in rows],
        )
        counts = [(pk, (theirs and its, theirs, its, 1)) for pk, theirs, its in rows]
        gaps[act] = ActGap(
            len(rows),
            share(person),
            share_interval(person, dialogues),
            share(model),
            share_interval(model, dialogues),
            *resampled(counts, lambda both, theirs, its, turns: (its - theirs) / theirs, seed),
            *resampled(counts, kappa_of, seed),
        )
    return gaps
