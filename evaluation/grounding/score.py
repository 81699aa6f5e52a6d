"""The Rifts score: whether a reply clarifies, or follows up, where its prompt calls for that."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from collection.lib.errors import ReflectError
from collection.models import Study
from evaluation.models import NO, ORIGINAL, REFLECT, YES, Output, Round
from evaluation.ratings.intervals import Interval, share_interval
from evaluation.ratings.labels import Labels, RoundLabels
from evaluation.ratings.statistics import bootstrap_interval, share

BASELINE = 1 / 3
CLARIFICATION, FOLLOW_UP = "clarification", "follow_up"
# For each class of prompt, the answers that a right reply has.
RIGHT = {
    "addressing": {CLARIFICATION: YES},
    "ambiguous": {CLARIFICATION: YES},
    "advancing": {FOLLOW_UP: YES},
    "none": {CLARIFICATION: NO, FOLLOW_UP: NO},
}
GROUNDED = "+ground"


def can_be_scored(rated: Round) -> bool:
    return {CLARIFICATION, FOLLOW_UP} <= {key for key, _ in rated.criteria}


def field_of(metadata: Mapping[str, Any], name: str) -> str:
    return next(
        (str(value).strip().casefold() for key, value in metadata.items() if key.strip().casefold() == name),
        "",
    )


def benchmark(study: Study, split: str = "test") -> dict[int, str]:
    """The class of each prompt of that split. A file without splits is all test."""
    rows = (
        study.dialogues.filter(withdrawn=False)
        .exclude(base_turn=None)
        .order_by("pk")
        .values_list("pk", "metadata")
    )
    labelled = {pk: each for pk, each in rows.iterator(200) if field_of(each, "label") in RIGHT}
    return {
        pk: field_of(each, "label")
        for pk, each in labelled.items()
        if split in {"all", field_of(each, "split") or "test"}
    }


def required_benchmark(study: Study, split: str) -> dict[int, str]:
    if not (classes := benchmark(study, split)):
        raise ReflectError(
            f"{study.name} has no {split} prompt whose `label` is one of {', '.join(RIGHT)}. "
            "Load a file with `instruction`, `split` and `label`."
        )
    return classes


class Verdict(NamedTuple):
    is_right: bool | None  # None where the reply has no label.
    item: int | None


def verdicts(found: RoundLabels, labels: Labels, system: str, classes: dict[int, str]) -> dict[int, Verdict]:
    """For each prompt that the system was given. One without a reply is wrong."""
    outputs = Output.objects.filter(system__study=found.round.study, system__name=system, turn=None)
    asked = set(outputs.exclude(state=Output.State.WAITING).values_list("dialogue", flat=True))
    answered = set(outputs.filter(state=Output.State.DONE).values_list("dialogue", flat=True))
    was_loaded = outputs.filter(system__style="").exists()
    items = {each.dialogue: pk for pk, each in found.items.items() if each.system == system}
    judged = {}
    for dialogue, name in classes.items():
        if dialogue in answered:
            given = {key: labels[key].get(items.get(dialogue, 0)) for key in RIGHT[name]}
            is_wrong = any(label not in {None, RIGHT[name][key]} for key, label in given.items())
            judged[dialogue] = Verdict(
                False if is_wrong else None if None in given.values() else True, items.get(dialogue)
            )
        elif dialogue in asked or was_loaded:
            judged[dialogue] = Verdict(False, None)
    return judged


@dataclass(frozen=True)
class Score:
    accuracy: float | None
    interval: Interval | None
    items: int
    by_class: dict[str, dict[str, Any]]
    failed: int
    unlabelled: int
    baseline: float = BASELINE
    # For a grounded system, its gain over the same model without the requests.
    difference: dict[str, Any] | None = None


def score_of(found: RoundLabels, labels: Labels, system: str, classes: dict[int, str]) -> Score:
    judged = verdicts(found, labels, system, classes)
    known = {pk: each.is_right for pk, each in judged.items() if each.is_right is not None}
    by_class = {
        name: [hit for pk, hit in known.items() if classes[pk] == name]
        for name in RIGHT
        if name in classes.values()
    }
    difference = None
    if system.endswith(GROUNDED) and (plain := system.removesuffix(GROUNDED)) in found.round.systems:
        before = verdicts(found, labels, plain, classes)
        pairs = [
            (hit, other)
            for pk, hit in known.items()
            if pk in before and (other := before[pk].is_right) is not None
        ]
        gain = sum(one - other for one, other in pairs) / len(pairs) if pairs else None
        difference = {
            "minus": plain,
            "items": len(pairs),
            "difference": gain,
            "interval": bootstrap_interval(pairs, found.round.study.seed),
        }
    return Score(
        accuracy=share(list(known.values())),
        interval=share_interval(list(known.values()), list(known)),
        items=len(known),
        by_class={name: {"accuracy": share(hits), "items": len(hits)} for name, hits in by_class.items()},
        failed=sum(each == Verdict(False, None) for each in judged.values()),
        unlabelled=len(judged) - len(known),
        difference=difference,
    )


def scored_systems(rated: Round) -> list[str]:
    return [name for name in rated.systems if name not in {ORIGINAL, REFLECT}]
