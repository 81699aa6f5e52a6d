"""Measures of agreement. Each is a function of a square table that counts pairs of labels.

They take a stack of tables, so that every resample is worked out at once.
"""

from collections.abc import Callable, Hashable, Sequence
from math import sqrt
from typing import Any

import numpy as np

from evaluation.figures.intervals import Estimate, t_95
from quality.reports.pass_rates import Z_95

RESAMPLES = 1_000
# Dialogues are pooled into at most this many groups, which bounds the time and memory of resampling.
MOST_GROUPS = 500
# Each resample also holds this many pairs, spread over the table, since a rare one may be missing by chance.
PRIOR_PAIRS = 2
Statistic = Callable[[Any], Any]


def kappa(tables: Any) -> Any:
    """Cohen's for a table of two labellers, and Fleiss' for one of pairs of votes."""
    shares = tables / tables.sum(axis=(1, 2), keepdims=True)
    by_chance = (shares.sum(axis=1) * shares.sum(axis=2)).sum(axis=1)
    return (shares.trace(axis1=1, axis2=2) - by_chance) / (1 - by_chance)


def alpha(tables: Any, distances: Any) -> Any:
    totals = tables.sum(axis=2)
    expected = (totals[:, :, None] * totals[:, None, :] * distances).sum(axis=(1, 2))
    return 1 - (totals.sum(axis=1) - 1) * (tables * distances).sum(axis=(1, 2)) / expected


def nominal_alpha(tables: Any) -> Any:
    return alpha(tables, 1 - np.eye(tables.shape[1]))


def ordinal_alpha(tables: Any) -> Any:
    totals = tables.sum(axis=2)
    ranks = totals.cumsum(axis=1) - totals / 2
    return alpha(tables, (ranks[:, :, None] - ranks[:, None, :]) ** 2)


def f1_scores(tables: Any) -> Any:
    return 2 * tables.diagonal(axis1=1, axis2=2) / (tables.sum(axis=1) + tables.sum(axis=2))


def macro_f1(tables: Any) -> Any:
    return f1_scores(tables).mean(axis=1)


def groups_of(dialogues: Any) -> Any:
    return np.unique(dialogues, return_inverse=True)[1] % MOST_GROUPS


def tables_of_pairs(
    pairs: Sequence[tuple[Hashable, Hashable]], dialogues: Any, options: Sequence[Hashable], weights: Any = 1
) -> tuple[Any, list[Hashable]]:
    """A table for each group of dialogues, and its options, which are those that either side used."""
    chosen = {label for pair in pairs for label in pair}
    used, groups = [each for each in options if each in chosen], groups_of(dialogues)
    tables = np.zeros((groups.max(initial=0) + 1, len(used), len(used)))
    if pairs:
        rows, columns = np.array([[used.index(label) for label in pair] for pair in pairs]).T
        np.add.at(tables, (groups, rows, columns), weights)
    return tables, used


def tables_of_votes(
    items: Sequence[Sequence[str]], dialogues: Sequence[int], options: Sequence[str], *, by_vote: bool
) -> Any:
    """Every pair of an item's votes. An item weighs one, as in kappa, or one for each vote, as in alpha."""
    chosen = {vote for votes in items for vote in votes}
    used, groups = [each for each in options if each in chosen], groups_of(dialogues)
    counts = np.array([[votes.count(each) for each in used] for votes in items]).reshape(
        len(items), len(used)
    )
    raters = counts.sum(axis=1)
    weights = 1 / ((raters - 1) * (1 if by_vote else raters))
    tables = np.zeros((groups.max(initial=0) + 1, len(used), len(used)))
    for column in range(len(used)):
        partners = counts - (np.arange(len(used)) == column)
        np.add.at(tables[:, column], groups, (weights * counts[:, column])[:, None] * partners)
    return tables


def coefficient(statistic: Statistic, tables: Any, seed: int) -> Estimate:
    """The interval is from a seeded Bayesian bootstrap of dialogues. With one label, all is undefined."""
    groups, options, _ = tables.shape
    if options < 2:
        return Estimate(None, None)
    value = float(statistic(tables.sum(axis=0, keepdims=True))[0])
    if groups < 2:
        return Estimate(value, None)
    # Agreement rests on the dialogues that have more than the commonest label.
    commonest = tables.sum(axis=0).diagonal().argmax()
    telling = int((tables.sum(axis=(1, 2)) > tables[:, commonest, commonest] + 1e-9).sum())
    chance = np.random.default_rng(seed)
    drawn = chance.standard_exponential((RESAMPLES, groups)) @ tables.reshape(groups, -1)
    drawn += chance.standard_gamma(PRIOR_PAIRS / options**2, drawn.shape)
    least = 0.0 if statistic is macro_f1 else min(value, -1.0)
    return widened(value, statistic(drawn.reshape(-1, options, options)), telling, least=least)


def widened(value: float, resampled: Any, telling: int, *, least: float) -> Estimate:
    """The value with its resamples' interval. `telling` counts the dialogues that it rests on."""
    (low, high), telling = np.percentile(resampled, [2.5, 97.5]).tolist(), max(3, telling)
    # A bootstrap of few dialogues is too sure of itself, by the factor that sets t apart from z.
    widening = t_95(telling - 1) / Z_95 * sqrt((telling + 1) / (telling - 1))
    return Estimate(
        value,
        (
            max(least, value - widening * max(0, value - low)),
            min(1.0, value + widening * max(0, high - value)),
        ),
    )
