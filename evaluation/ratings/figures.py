"""Shares, means and win rates with their counts and intervals, and how far each model can be trusted."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from evaluation.models import FIRST, SECOND, TIE, YES, Asked, Criterion
from evaluation.ratings import statistics
from evaluation.ratings.intervals import Interval, corrected_share, mean_interval, share_interval
from evaluation.ratings.labels import PEOPLE, Facts, RoundLabels

Type = Criterion.Type
MEAN = "mean"
MOST_SPEAKERS = 12
# A model's share stands for all items only if it labelled nearly all.
LEAST_COVERAGE = 0.95


@dataclass(frozen=True)
class Figure:
    """An option's share, or a scale's mean, in one group of items."""

    labeller: str
    by: str
    group: str
    criterion: str
    option: str
    value: float
    items: int
    interval: Interval | None


@dataclass(frozen=True)
class WinRate:
    """A tie is half a win."""

    labeller: str
    criterion: str
    system: str
    against: str
    wins: int
    ties: int
    losses: int
    rate: float
    interval: Interval | None


def groups_of(items: dict[int, Facts]) -> dict[tuple[str, str], list[int]]:
    groups = defaultdict(list)
    speakers, systems = (
        {each.speaker.casefold() for each in items.values()},
        {each.system for each in items.values()},
    )
    for pk, each in items.items():
        prefix = f"{each.system}: " if len(systems) > 1 else ""
        groups["system", each.system].append(pk)
        if 1 < len(speakers) <= MOST_SPEAKERS:
            groups["speaker", prefix + each.speaker.casefold()].append(pk)
        if each.dimension:
            groups["dimension", prefix + each.dimension].append(pk)
    return groups


def shown_options(asked: Asked) -> list[str]:
    return [YES] if asked.type == Type.YES_NO else list(asked.options)


def figures_of(found: RoundLabels) -> Iterator[Figure]:
    groups = groups_of(found.items)
    for labeller, labels in found.by_labeller().items():
        for asked in (each for each in found.asked if each.type != Type.PREFERENCE):
            own = labels[asked.key]
            for (by, group), members in groups.items():
                if not (items := [pk for pk in members if pk in own]):
                    continue
                about, dialogues = (
                    (labeller, by, group, asked.key),
                    [found.items[pk].dialogue for pk in items],
                )
                if asked.type == Type.SCALE:
                    votes = found.votes[asked.key]
                    means = [
                        fmean(map(int, votes[pk])) if labeller == PEOPLE else int(own[pk]) for pk in items
                    ]
                    yield Figure(*about, MEAN, fmean(means), len(items), mean_interval(means, dialogues))
                    continue
                for option in shown_options(asked):
                    hits = [own[pk] == option for pk in items]
                    yield Figure(*about, option, fmean(hits), len(items), share_interval(hits, dialogues))


def shares_of(found: RoundLabels) -> dict[str, dict[str, float | None]]:
    """Of the people's majority labels, over all items."""
    return {
        asked.key: {
            option: statistics.share([label == option for label in found.people[asked.key].values()])
            for option in asked.options
        }
        for asked in found.asked
    }


def win_rates(found: RoundLabels) -> Iterator[WinRate]:
    points = {FIRST: 1, TIE: 0.5, SECOND: 0}
    for labeller, labels in found.by_labeller().items():
        for asked in (each for each in found.asked if each.type == Type.PREFERENCE):
            own, by_pair = labels[asked.key], defaultdict(list)
            if labeller == PEOPLE:  # People who are evenly split prefer neither.
                own = {
                    pk: TIE
                    for pk, votes in found.votes[asked.key].items()
                    if len(votes) >= found.full_number(asked.key)
                } | own
            for pk, label in own.items():
                by_pair[found.items[pk].system, found.items[pk].other_system].append(
                    (points[label], found.items[pk].dialogue)
                )
            for pair, results in by_pair.items():
                scores, dialogues = zip(*results, strict=True)
                counts = scores.count(1), scores.count(0.5), scores.count(0)
                yield WinRate(
                    labeller, asked.key, *pair, *counts, fmean(scores), share_interval(scores, dialogues)
                )


def model_agreement(found: RoundLabels) -> dict[str, dict[str, dict[str, Any]]]:
    return {
        name: {
            asked.key: statistics.agreement(
                [
                    (label, labels[asked.key][pk])
                    for pk, label in found.people[asked.key].items()
                    if pk in labels[asked.key]
                ],
                asked.options,
            )
            for asked in found.asked
        }
        for name, labels in found.models.items()
    }


def disagreements(found: RoundLabels, model: str) -> list[tuple[int, str, str, str]]:
    """Each item and criterion on which the model differs from the people, with their label and its."""
    return sorted(
        (pk, key, label, theirs)
        for key, labels in found.people.items()
        for pk, label in labels.items()
        if (theirs := found.models[model][key].get(pk, label)) != label
    )


def corrected_shares(found: RoundLabels, system: str = "") -> dict[str, dict[str, dict[str, dict[str, Any]]]]:
    """By model, criterion and option, where a model labelled everything and people some of it."""
    corrected: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, labels in found.models.items():
        for asked in found.asked:
            model, people = labels[asked.key], found.people[asked.key]
            speakers = {found.items[pk].speaker for pk in model}  # A criterion may be for one speaker alone.
            scope = [
                pk
                for pk, each in found.items.items()
                if system in {"", each.system} and each.speaker in speakers
            ]
            items = [pk for pk in scope if pk in model]
            checked = [pk for pk in items if pk in people]
            if not checked or len(items) < LEAST_COVERAGE * len(scope):
                continue
            is_checked = np.array([pk in people for pk in items])
            dialogues = np.array([found.items[pk].dialogue for pk in items])
            corrected[name][asked.key] = {}
            for option in asked.options:
                hits = np.array([model[pk] == option for pk in items], dtype=float)
                truth = np.array([people[pk] == option for pk in checked])
                estimate, interval = corrected_share(hits, truth, is_checked, dialogues)
                corrected[name][asked.key][option] = {
                    "estimate": estimate,
                    "interval": interval,
                    "model_share": float(hits.mean()),
                    "people_share": float(truth.mean()),
                    "people_interval": share_interval(truth.tolist(), dialogues[is_checked].tolist()),
                    "items": len(items),
                    "checked": len(checked),
                }
    return dict(corrected)
