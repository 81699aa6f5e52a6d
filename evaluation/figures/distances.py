"""Krippendorff's alpha for answers that can be nearly the same: sets, rankings and numbers.

There are too many such answers for a table of their pairs, so distances are summed by group of dialogues.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from math import inf, sqrt
from typing import Any

import numpy as np

from collection.lib.questions import Asked, Kind
from evaluation.figures.coefficients import PRIOR_PAIRS, RESAMPLES, groups_of, widened
from evaluation.figures.intervals import Estimate, t_95
from evaluation.ratings.answers import places_in

MASI, SPEARMAN, INTERVAL = "MASI", "Spearman", "interval"
DISTANCES_AT_ONCE = 1_000_000


def distance_for(asked: Asked) -> str:
    by_kind: dict[str, str] = {Kind.SEVERAL: MASI, Kind.RANKING: SPEARMAN}
    return by_kind.get(asked.type, INTERVAL)


def as_numbers(asked: Asked, answer: str) -> list[int]:
    """An answer as 1 or 0 for each option, as each option's place, or as its one number."""
    if asked.type == Kind.SEVERAL:
        chosen = asked.parts(answer)
        return [option in chosen for option in asked.options]
    return places_in(asked, answer) if asked.type == Kind.RANKING else [int(answer)]


def masi(shared: Any, size: Any, other_size: Any) -> Any:
    """Passonneau's distance (LREC 2006) between sets of these sizes that share so many members."""
    union = size + other_size - shared
    nesting = np.where(shared == np.minimum(size, other_size), 2 / 3, 1 / 3)
    return np.where(shared == union, 0, 1 - nesting * shared / np.maximum(union, 1))


def distances_of_pairs(name: str, one: Any, other: Any) -> Any:
    if name == MASI:
        return masi((one * other).sum(axis=1), one.sum(axis=1), other.sum(axis=1))
    return ((one - other) ** 2).sum(axis=1)


def distances_of_groups(name: str, values: Any, counts: Any) -> Any:
    """For every two groups, the distances between their votes, summed. `counts` is by group and value."""
    if name != MASI:
        centred = values - values.mean(axis=0)
        sums, squares = counts @ centred, np.outer(counts.sum(axis=1), counts @ (centred**2).sum(axis=1))
        return squares + squares.T - 2 * sums @ sums.T
    sizes, step = values.sum(axis=1), max(1, DISTANCES_AT_ONCE // len(values))
    return sum(
        counts[:, some] @ (counts @ masi(values @ values[some].T, sizes[:, None], sizes[some])).T
        for some in (slice(start, start + step) for start in range(0, len(values), step))
    )


def alpha_of(asked: Asked, items: Sequence[Sequence[str]], dialogues: Sequence[int], seed: int) -> Estimate:
    """Alpha over items with two votes or more. Its interval holds both a bootstrap's and a jackknife's."""
    from scipy.sparse import csc_array

    totals = Counter(vote for votes in items for vote in votes)
    if len(totals) < 2:
        return Estimate(None, None)
    name, number_of = distance_for(asked), {vote: n for n, (vote, _) in enumerate(totals.most_common())}
    values = np.array([as_numbers(asked, vote) for vote in number_of], dtype=float)
    groups, sizes = groups_of(dialogues), np.array([len(votes) for votes in items])
    numbered = [[number_of[vote] for vote in votes] for votes in items]
    item, one, other = np.array(
        [(n, *pair) for n, own in enumerate(numbered) for pair in combinations(own, 2)]
    ).T
    apart = distances_of_pairs(name, values[one], values[other])
    within = np.bincount(groups[item], 2 * apart / (sizes[item] - 1))
    counts = csc_array((np.ones(sizes.sum()), (np.repeat(groups, sizes), np.concatenate(numbered))))
    between, votes = distances_of_groups(name, values, counts), counts.sum(axis=1)
    total = votes.sum()
    value = float(1 - (total - 1) * within.sum() / between.sum())
    if len(votes) < 2:
        return Estimate(value, None)
    chance = np.random.default_rng(seed)
    weights = chance.standard_exponential((RESAMPLES, len(votes)))
    drawn, unseen = weights @ votes, chance.standard_gamma(PRIOR_PAIRS, RESAMPLES)
    expected = ((weights @ between) * weights).sum(axis=1) / drawn**2 * total / (total - 1)
    # The pairs that a small sample may have missed are as far apart as any two votes.
    observed = (weights @ within + unseen * expected) / (drawn + unseen)
    telling = int((votes > counts[:, [0]].sum(axis=1)).sum())
    least = min(value, -1.0)
    low, high = widened(value, 1 - observed / expected, telling, least=least).interval or (value, value)
    margin = jackknife_margin(within, between, votes)
    return Estimate(value, (max(least, min(low, value - margin)), min(1.0, max(high, value + margin))))


def jackknife_margin(within: Any, between: Any, votes: Any) -> float:
    """Half of a t interval, from leaving out each group. With few dialogues the bootstrap's is too narrow."""
    rest = between.sum() - 2 * between.sum(axis=1) + between.diagonal()
    if (rest < 1e-9 * between.sum()).any():  # One group has all that varies.
        return inf
    alphas = 1 - (votes.sum() - votes - 1) * (within.sum() - within) / rest
    return t_95(len(votes) - 1) * sqrt((len(votes) - 1) * alphas.var())
