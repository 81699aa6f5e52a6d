"""Means of items that aren't independent: any two that have a person in common may resemble each other.

Someone can talk with several others, so the items fall into no separate clusters. The variance is the
dyadic one of Fafchamps and Gubert, which is the usual clustered one where each person has one partner.
"""

from dataclasses import replace
from math import sqrt
from typing import Any

import numpy as np

from evaluation.figures.intervals import NO_VARIANCE, Estimate, Interval, Observed, mean_of, t_95
from quality.reports.pass_rates import Z_95

NOBODY = 0  # The second person of a talk with a model.
FEWEST_DEGREES = 2


def membership(keys: Any, rows: Any, size: int) -> Any:
    """A sparse matrix with a column for each distinct key, and a 1 in the row beside each key."""
    from scipy.sparse import csr_array

    distinct, columns = np.unique(keys, return_inverse=True)
    return csr_array((np.ones(len(rows)), (rows, columns)), (size, len(distinct)))


class Ties:
    """Which items have a person in common. `people` has a row for each item, with its talk's two people."""

    def __init__(self, people: Any) -> None:
        size, rows = len(people), np.nonzero(people)[0]
        self.people = membership(people[people != NOBODY], rows, size)
        couples = np.flatnonzero(people.all(axis=1))
        keys = people[couples].min(axis=1) * (people.max() + 1) + people[couples].max(axis=1)
        self.couples = membership(keys, couples, size)

    def totals(self, values: Any) -> Any:
        """For each item, the sum over itself and all that are tied to it. A couple's items count once."""
        return self.people @ (self.people.T @ values) - self.couples @ (self.couples.T @ values)

    def variance(self, errors: Any) -> tuple[float, float]:
        """The variance of a sum of centred errors, and its degrees of freedom."""
        # This many equal clusters would tie as large a share of all pairs of items.
        units = len(errors) ** 2 / self.totals(np.ones(len(errors))).sum()
        if units <= 1:
            return 0, 0
        # With few people the sum can be too small by chance, or negative. A couple's own items set a floor.
        floor = float(np.square(self.couples.T @ errors).sum())
        return max(float(errors @ self.totals(errors)), floor) * units / (units - 1), units - 1


def tested_mean(values: Any, people: Any) -> tuple[Estimate, float | None]:
    """A mean with Student's interval, and its two-sided p-value against zero."""
    from scipy.special import stdtr

    mean = float(values.mean())
    variance, degrees = Ties(people).variance((values - mean) / len(values))
    if degrees < FEWEST_DEGREES or variance < NO_VARIANCE:
        return Estimate(mean, None), None
    margin = t_95(degrees) * sqrt(variance)
    p_value = float(2 * stdtr(degrees, -abs(mean) / sqrt(variance)))
    return Estimate(mean, (mean - margin, mean + margin)), p_value


def rated_mean(values: Any, people: Any, size: int, span: Interval) -> Estimate:
    """A share or a mean on a scale. The first of each item's people is its rater, numbered below `size`."""
    seen = Observed(values, np.ones(len(values)), people[:, 0], size)
    mean = mean_of(seen, span)
    assert mean.wilson
    variance, degrees = Ties(people).variance(mean_errors(values, span))
    if not degrees:
        return replace(mean, interval=None, wilson=None)
    if not people[:, 1].any():
        return mean
    # Two people's ratings of one talk are alike, as are all ratings of one person.
    own, degrees = mean.wilson, max(1, degrees)
    worth = own.share * (1 - own.share) / max(variance, NO_VARIANCE) * (Z_95 / t_95(degrees)) ** 2
    wilson = own._replace(worth=min(own.worth, max(worth, degrees)), degrees=degrees)
    return replace(mean, interval=wilson.interval_at(Z_95), wilson=wilson)


def mean_errors(values: Any, span: Interval) -> Any:
    return (values - values.mean()) / (span[1] - span[0]) / len(values)
