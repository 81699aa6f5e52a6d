"""Estimates with 95% intervals, in which dialogues, and not their turns, are the independent units."""

from dataclasses import dataclass
from functools import cache
from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from quality.reports.pass_rates import Z_95, wilson_interval

Interval = tuple[float, float]
SHARE = (0.0, 1.0)
# A sample may miss a model's rare errors, so a correction allows for this many more than it saw.
UNSEEN_ERRORS = 2
NO_VARIANCE = 1e-15


class Observed(NamedTuple):
    """Arrays with an entry for each item. Dialogues are numbered from 0, and there are `size` of them."""

    values: Any
    weights: Any
    dialogues: Any
    size: int

    @property
    def mean(self) -> float:
        return float(self.values @ self.weights / self.weights.sum())

    @property
    def errors(self) -> Any:
        """What each dialogue adds to the error of the mean."""
        parts = self.weights * (self.values - self.mean) / self.weights.sum()
        return np.bincount(self.dialogues, parts, self.size)

    @property
    def units(self) -> int:
        return int(np.count_nonzero(np.bincount(self.dialogues)))

    @property
    def effective_items(self) -> float:
        """Kish's effective number of items, which unequal weights make smaller."""
        return float(self.weights.sum() ** 2 / (self.weights**2).sum())


@dataclass(frozen=True)
class Estimate:
    value: float | None
    interval: Interval | None
    errors: Any = None  # A mean's, for each dialogue. Two means' correlation follows from them.
    step: float = 0  # How far one item can move a mean.


@cache
def t_95(degrees: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.975))


def mean_of(seen: Observed, span: Interval = SHARE) -> Estimate:
    """A share has Wilson's interval, and a mean on a scale a t interval."""
    value, errors, units = seen.mean, seen.errors, seen.units
    variance = float(errors @ errors) * units / (units - 1) if units > 1 else 0
    if span == SHARE:
        interval: Interval | None = wilson_interval(value, items_worth(seen, variance))
    else:
        interval = t_interval(value, variance, units - 1, span)
    return Estimate(value, interval, errors, (span[1] - span[0]) / seen.effective_items)


def items_worth(seen: Observed, variance: float) -> float:
    """How many independent items would give a share this variance."""
    if seen.units == len(seen.values) or variance < NO_VARIANCE:
        return min(seen.effective_items, seen.units)
    # The variance is itself estimated from few dialogues, which Korn and Graubard's factor allows for.
    allowance = (Z_95 / t_95(seen.units - 1)) ** 2
    return min(seen.effective_items, seen.mean * (1 - seen.mean) / variance * allowance)


def t_interval(value: float, variance: float, degrees: int, span: Interval) -> Interval | None:
    if degrees < 1 or variance < NO_VARIANCE:
        return None
    margin = t_95(degrees) * sqrt(variance)
    return max(span[0], value - margin), min(span[1], value + margin)


def corrected_mean(people: Observed, model_on_checked: Any, model: Observed, span: Interval) -> Estimate:
    """The prediction-powered estimate, with power tuning (Angelopoulos et al., arXiv:2311.01453).

    It moves the people's mean by how far their sample is from all items in the model's eyes, times the
    slope of their labels on the model's. A useless model has no slope, and so does no harm.
    """
    alone, guessed = mean_of(people, span), people._replace(values=model_on_checked)
    slope = slope_of(people, guessed)
    if not slope or people.units < 3 or not alone.interval:
        return alone
    residuals = people._replace(values=people.values - slope * guessed.values)
    value = min(span[1], max(span[0], residuals.mean + slope * model.mean))
    # A checked dialogue is in both terms, so its two errors are added before they are squared.
    errors, degrees = residuals.errors + slope * model.errors, people.units - 2
    unchecked = max(0.0, 1 - len(people.values) / len(model.values))
    variance = float(errors @ errors) * people.units / degrees + unchecked * UNSEEN_ERRORS * alone.step**2
    if span == SHARE:
        worth = value * (1 - value) / variance * (Z_95 / t_95(degrees)) ** 2
        interval: Interval | None = wilson_interval(value, worth) if worth else None
    else:
        interval = t_interval(value, variance, degrees, span)
    if not interval or width(interval) > width(alone.interval):
        return alone
    return Estimate(value, interval, errors, alone.step)


def slope_of(people: Observed, guessed: Observed) -> float:
    deviations = guessed.values - guessed.mean
    spread = people._replace(values=deviations**2).mean
    together = people._replace(values=deviations * people.values).mean
    return min(1.0, max(0.0, together / spread)) if spread > NO_VARIANCE else 0.0


def width(interval: Interval) -> float:
    return interval[1] - interval[0]


def correlation(one: Estimate, other: Estimate) -> float:
    """It is shrunk by one item of disagreement, since a sample may show none by chance."""
    spreads = [float(each.errors @ each.errors) + each.step**2 for each in (one, other)]
    return float(one.errors @ other.errors) / sqrt(spreads[0] * spreads[1])


def margins(estimate: Estimate) -> Interval:
    """How far the interval reaches below the value, and above it."""
    value = estimate.value or 0
    low, high = estimate.interval or (value, value)
    return value - low, high - value


def difference(one: Estimate, other: Estimate) -> Estimate:
    """The interval is recovered from the two means' own (Newcombe's method, or MOVER)."""
    value, rho = (one.value or 0) - (other.value or 0), correlation(one, other)
    (below, above), (other_below, other_above) = margins(one), margins(other)

    def reach(first: float, second: float) -> float:
        return sqrt(max(0, first**2 + second**2 - 2 * rho * first * second))

    interval = value - reach(below, other_above), value + reach(above, other_below)
    return Estimate(value, interval if width(interval) else None)


def ratio(one: Estimate, other: Estimate) -> Estimate:
    """One share over another, with Donner and Zou's interval. It is undefined if the second is zero."""
    top, bottom, rho = one.value or 0, other.value, correlation(one, other)
    if not bottom:
        return Estimate(None, None)
    (below, above), (other_below, other_above) = margins(one), margins(other)

    def terms(first: float, second: float) -> tuple[float, float, float]:
        """The outer terms of the quadratic whose root is a limit, and the part that both roots share."""
        a, b, c = bottom**2 - second**2, top * bottom - rho * first * second, top**2 - first**2
        return a, b + sqrt(max(0, b**2 - a * c)), c

    (_, low_part, low_c), (high_a, high_part, _) = terms(below, other_above), terms(above, other_below)
    if high_a <= 0:
        return Estimate(top / bottom, None)
    return Estimate(top / bottom, (max(0.0, low_c / low_part) if low_part else 0.0, high_part / high_a))
