"""Estimates with 95% intervals, in which dialogues, and not their turns, are the independent units.

In a study with conditions, a mean's writers are a second source of error.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from evaluation.figures.writers import WriterError, degrees_of, writer_error
from quality.reports.pass_rates import Z_95, wilson_interval

Interval = tuple[float, float]
SHARE = (0.0, 1.0)
# A sample may miss what is rare, and then shows too little variance. So a variance allows for this many
# unseen errors of a model, and extreme votes on a scale. It is never less than this many odd dialogues give.
UNSEEN_ERRORS, UNSEEN_EXTREMES, UNSEEN_DIALOGUES = 2, 0.5, 0.5
NO_VARIANCE = 1e-15
NEXT_TO_NO_ITEMS = 1e-9


class Observed(NamedTuple):
    """Arrays with an entry for each item. Dialogues are numbered from 0, and there are `size` of them."""

    values: Any
    weights: Any
    dialogues: Any
    size: int
    writers: tuple[Any, ...] = ()  # The keys of the items' writers, for each side that has any.

    @property
    def mean(self) -> float:
        return float(self.values @ self.weights / self.weights.sum())

    def by_dialogue(self, values: Any) -> Any:
        """What each dialogue adds to the mean of these values."""
        return np.bincount(self.dialogues, self.weights * values, self.size) / self.weights.sum()

    @property
    def errors(self) -> Any:
        return self.by_dialogue(self.values - self.mean)

    @property
    def units(self) -> int:
        return int(np.count_nonzero(np.bincount(self.dialogues)))

    @property
    def effective_items(self) -> float:
        """Kish's effective number, which unequal weights make smaller."""
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights))

    @property
    def effective_dialogues(self) -> float:
        return float(1 / (self.by_dialogue(1) ** 2).sum())

    @property
    def clustering(self) -> float:
        """The share of all pairs of items that are within one dialogue."""
        return max(0.0, 1 / self.effective_dialogues - 1 / self.effective_items)

    @property
    def likeness(self) -> float:
        """The covariance of two items of one dialogue."""
        alone = ((self.weights * (self.values - self.mean) / self.weights.sum()) ** 2).sum()
        return float((self.errors**2).sum() - alone) / self.clustering if self.clustering > 1e-12 else 0.0

    @property
    def writer_errors(self) -> tuple[WriterError, ...]:
        return tuple(writer_error(self.values, self.weights, self.dialogues, each) for each in self.writers)

    def as_shares(self, span: Interval) -> "Observed":
        return self._replace(values=(self.values - span[0]) / width(span))


class Wilson(NamedTuple):
    """What a mean's interval is made from, so that a test can make it at any other level."""

    share: float
    worth: float  # In independent items.
    span: Interval
    degrees: float
    # Wilson's interval is as wide as a normal one of Z² more items. Few writers can't be given those.
    excess: float = 0

    @property
    def variance(self) -> float:
        """That of the share. Where no item differs from the rest, it allows for one that does."""
        return max(self.share * (1 - self.share), 1 / (self.worth + 4)) / self.worth

    def interval_at(self, z: float) -> Interval:
        """The interval that reaches `z` standard errors."""
        worth = max(self.worth * (Z_95 / z) ** 2 - self.excess, NEXT_TO_NO_ITEMS)
        low, high = wilson_interval(self.share, worth)
        return self.span[0] + width(self.span) * low, self.span[0] + width(self.span) * high


@dataclass(frozen=True)
class Estimate:
    value: float | None
    interval: Interval | None
    errors: Any = None  # A mean's, for each dialogue. Two means' correlation follows from them.
    step: float = 0  # How far one item can move a mean.
    wilson: Wilson | None = None
    writers: tuple[WriterError, ...] = ()
    by_dialogues: Wilson | None = None  # What `wilson` was before the writers' error joined it.

    @property
    def writers_variance(self) -> float:
        return sum(each.variance for each in self.writers)

    @property
    def has_one_writer(self) -> bool:
        """One worker shows nothing of how workers differ, so no interval would be honest."""
        return any(each.writers == 1 for each in self.writers)


@lru_cache(maxsize=1_000)
def t_95(degrees: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.975))


def items_worth(share: float, variance: float, seen: Observed, degrees: int) -> float:
    """How many independent items would give a share this variance. They are no fewer than its dialogues."""
    variance = max(variance, UNSEEN_DIALOGUES * seen.clustering / seen.units, NO_VARIANCE)
    # The variance is itself estimated from few dialogues, which Korn and Graubard's factor allows for.
    allowance = (Z_95 / t_95(degrees)) ** 2 if degrees else 0
    return max(seen.effective_dialogues, share * (1 - share) / variance * allowance)


def on_scale(share: float, worth: float, errors: Any, seen: Observed, span: Interval) -> Estimate:
    """Wilson's interval leans away from the ends, as a mean near the end of a scale needs too."""
    wilson, value = Wilson(share, worth, span, seen.units - 1), span[0] + width(span) * share
    return Estimate(value, wilson.interval_at(Z_95), errors, 1 / seen.effective_items, wilson)


def with_writers(mean: Estimate, seen: Observed) -> Estimate:
    """Adds the error of the items' writers, if they have any. `seen` is in shares."""
    if not (seen.writers and mean.wilson):
        return mean
    mean = replace(mean, writers=seen.writer_errors, by_dialogues=mean.wilson)
    if mean.has_one_writer:
        return replace(mean, interval=None, wilson=None)
    return widened(mean, degrees_of(variance_of(mean), mean.writers))


def variance_of(mean: Estimate) -> float:
    own = mean.by_dialogues or mean.wilson
    return (own.variance if own else 0) + mean.writers_variance


def widened(mean: Estimate, degrees: float) -> Estimate:
    """Gives a mean the interval of both of its errors, by Student's t with these degrees of freedom."""
    if mean.has_one_writer or not (own := mean.by_dialogues or mean.wilson):
        return mean
    kept = own.variance / variance_of(mean) * (Z_95 / t_95(degrees)) ** 2
    excess = Z_95**2 * max(0.0, 1 - kept) * 4 * own.share * (1 - own.share)
    wilson = own._replace(worth=own.worth * kept, degrees=min(own.degrees, degrees), excess=excess)
    return replace(mean, interval=wilson.interval_at(Z_95), wilson=wilson, by_dialogues=own)


def for_comparing(one: Estimate, other: Estimate) -> tuple[Estimate, Estimate]:
    """Two means with the degrees of freedom of their difference, which has the writers of both (Welch)."""
    if not (writers := (*one.writers, *other.writers)):
        return one, other
    first, second = variance_of(one), variance_of(other)
    degrees = degrees_of(first + second - 2 * correlation(one, other) * sqrt(first * second), writers)
    return widened(one, degrees), widened(other, degrees)


def mean_of(given: Observed, span: Interval = SHARE) -> Estimate:
    return with_writers(mean_over_dialogues(given, span), given.as_shares(span))


def mean_over_dialogues(given: Observed, span: Interval) -> Estimate:
    seen = given.as_shares(span)
    share, errors, units = min(1.0, seen.mean), seen.errors, seen.units
    variance = float(errors @ errors) * units / max(1, units - 1)
    if span == SHARE:
        # A tie, worth a half, varies less than a win or a loss. A sample may show more ties than are usual.
        spared = seen._replace(values=seen.values * (1 - seen.values)).mean
        unseen = min(spared, UNSEEN_EXTREMES / seen.effective_items)
        gain = 1 / (1 - (spared - unseen) / (share * (1 - share))) if spared else 1
        variance += unseen / seen.effective_items
        worth = min(gain * seen.effective_items, items_worth(share, variance, seen, units - 1))
    else:
        worth = items_worth(share, variance + UNSEEN_EXTREMES / seen.effective_items**2, seen, units - 1)
    return replace(on_scale(share, worth, errors, seen, span), value=given.mean)


def unbounded_mean_of(seen: Observed) -> Estimate:
    """A t interval, for a quantity without a top, such as a length."""
    errors, units = seen.errors, seen.units
    writers = seen.writer_errors
    if units < 2 or errors @ errors < NO_VARIANCE or any(each.writers == 1 for each in writers):
        return Estimate(seen.mean, None)
    variance = errors @ errors * units / (units - 1) + sum(each.variance for each in writers)
    margin = t_95(min(units - 1, degrees_of(variance, writers))) * sqrt(variance)
    return Estimate(seen.mean, (max(0.0, seen.mean - margin), seen.mean + margin))


def width(interval: Interval) -> float:
    return interval[1] - interval[0]


def correlation(one: Estimate, other: Estimate) -> float:
    """It is shrunk by one item of disagreement, since a sample may show none by chance."""
    spreads = [
        float(each.errors @ each.errors) + each.step**2 + each.writers_variance for each in (one, other)
    ]
    return float(one.errors @ other.errors) / sqrt(spreads[0] * spreads[1])


def margins(estimate: Estimate) -> Interval:
    """How far the interval reaches below the value, and above it."""
    value = estimate.value or 0
    low, high = estimate.interval or (value, value)
    return max(0.0, value - low), max(0.0, high - value)


def difference(one: Estimate, other: Estimate) -> Estimate:
    """The interval is recovered from the two means' own (Newcombe's method, or MOVER)."""
    value, rho = (one.value or 0) - (other.value or 0), correlation(one, other)
    if one.has_one_writer or other.has_one_writer:
        return Estimate(value, None)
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
    if one.has_one_writer or other.has_one_writer:
        return Estimate(top / bottom, None)
    (below, above), (other_below, other_above) = margins(one), margins(other)

    def terms(first: float, second: float) -> tuple[float, float, float]:
        """The outer terms of the quadratic whose root is a limit, and the part that both roots share."""
        a, b, c = bottom**2 - second**2, top * bottom - rho * first * second, top**2 - first**2
        return a, b + sqrt(max(0, b**2 - a * c)), c

    (_, low_part, low_c), (high_a, high_part, _) = terms(below, other_above), terms(above, other_below)
    if high_a <= 0:
        return Estimate(top / bottom, None)
    return Estimate(top / bottom, (max(0.0, low_c / low_part) if low_part else 0.0, high_part / high_a))
