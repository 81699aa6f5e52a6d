"""95% intervals in which dialogues, and not their turns, are the independent units."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Interval = tuple[float, float]


def influence(values: Any, dialogues: Any) -> Any:
    """What each dialogue adds to the error of the values' mean."""
    _, numbers = np.unique(dialogues, return_inverse=True)
    return np.bincount(numbers, weights=values - values.mean()) / len(values)


def around(estimate: float, errors: Any, dialogues: int) -> Interval | None:
    if dialogues < 2:
        return None
    from scipy.stats import t

    margin = float(t.ppf(0.975, dialogues - 1) * np.sqrt((errors**2).sum() * dialogues / (dialogues - 1)))
    return estimate - margin, estimate + margin


def mean_interval(values: Sequence[float], dialogues: Sequence[int]) -> Interval | None:
    if not len(values):
        return None
    errors = influence(np.array(values, dtype=float), dialogues)
    return around(float(np.mean(values)), errors, len(errors))


def share_interval(hits: Sequence[float], dialogues: Sequence[int]) -> Interval | None:
    """Wilson's interval, for as many independent items as these are worth."""
    if not len(hits):
        return None
    from scipy.stats import norm, t
    from statsmodels.stats.proportion import proportion_confint

    values = np.array(hits, dtype=float)
    share, errors = float(values.mean()), influence(values, dialogues)
    worth: float = len(errors)
    if 1 < len(errors) < len(values) and (variance := (errors**2).sum() * len(errors) / (len(errors) - 1)):
        # The variance is itself estimated from few dialogues, which Korn and Graubard's factor allows for.
        allowance = (norm.ppf(0.975) / t.ppf(0.975, len(errors) - 1)) ** 2
        worth = min(len(values), share * (1 - share) / variance * allowance)
    low, high = proportion_confint(share * worth, worth, method="wilson")
    return max(0.0, float(low)), min(1.0, float(high))


def corrected_share(
    model: Any, people: Any, is_checked: Any, dialogues: Any
) -> tuple[float, Interval | None]:
    """The prediction-powered estimate: the model's share of all items, plus its mean error on those checked.

    `model`, `is_checked` and `dialogues` are arrays over all items, and `people` is over the checked ones.
    """
    missed = people.astype(float) - model[is_checked]
    estimate = float(model.mean() + missed.mean())
    # A checked dialogue is in both terms, so its two errors are added before they are squared.
    errors = (model - model.mean()) / len(model)
    errors[is_checked] += (missed - missed.mean()) / len(missed)
    by_dialogue = np.bincount(np.unique(dialogues, return_inverse=True)[1], weights=errors)
    interval = around(estimate, by_dialogue, len(np.unique(dialogues[is_checked])))
    if interval and not missed.any():
        # No error was seen, which shows only that errors are rarer than about three in this many.
        interval = (interval[0] - 3 / len(missed), interval[1] + 3 / len(missed))
    return min(1.0, max(0.0, estimate)), interval and (
        max(0.0, min(1.0, interval[0])),
        min(1.0, max(0.0, interval[1])),
    )
