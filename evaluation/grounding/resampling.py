"""Intervals from resampling whole dialogues, for figures that are not plain means."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from evaluation.ratings.intervals import Interval

RESAMPLES = 2_000
# A figure that is undefined in more resamples than this gets no interval.
MOST_UNDEFINED = 0.025


def resampled(
    rows: Iterable[tuple[int, Sequence[float]]], figure: Callable[..., Any], seed: int
) -> tuple[float | None, Interval | None]:
    """Each row is a dialogue and some counts.

    `figure` takes the sum of each count, as numbers or as arrays.
    """
    listed = list(rows)
    if not listed:
        return None, None
    _, dialogues = np.unique([pk for pk, _ in listed], return_inverse=True)
    sums = np.zeros((dialogues.max() + 1, len(listed[0][1])))
    np.add.at(sums, dialogues, [counts for _, counts in listed])
    # Many dialogues have the same counts, so a resample is a draw among the kinds of dialogue.
    kinds, sizes = np.unique(sums, axis=0, return_counts=True)
    drawn = np.random.default_rng(seed).multinomial(len(sums), sizes / len(sums), RESAMPLES) @ kinds
    with np.errstate(all="ignore"):
        value, others = figure(*sums.sum(axis=0)), figure(*drawn.T)
    if not np.isfinite(value):
        return None, None
    defined = others[np.isfinite(others)]
    if len(sums) < 2 or len(defined) < (1 - MOST_UNDEFINED) * RESAMPLES:
        return float(value), None
    low, high = np.percentile(defined, [2.5, 97.5])
    # Every resample agrees about an act that was never seen, which doesn't make the figure certain.
    return float(value), None if np.isclose(low, high) else (float(low), float(high))


def ratio_interval(
    one: list[tuple[int, bool]], other: list[tuple[int, bool]], seed: int
) -> tuple[float | None, Interval | None]:
    rows = [*((pk, (hit, 1, 0, 0)) for pk, hit in one), *((pk, (0, 0, hit, 1)) for pk, hit in other)]
    return resampled(
        rows, lambda hits, turns, their_hits, their_turns: hits / turns / (their_hits / their_turns), seed
    )
