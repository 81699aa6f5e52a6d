"""A model's mean, as people's labels of a random sample correct it."""

from dataclasses import replace
from typing import Any

from evaluation.figures.intervals import (
    NO_VARIANCE,
    UNSEEN_ERRORS,
    Estimate,
    Interval,
    Observed,
    items_worth,
    mean_over_dialogues,
    on_scale,
    width,
    with_writers,
)


def corrected_mean(
    people: Observed, model_on_checked: Any, model: Observed, span: Interval, is_checked: Any = None
) -> Estimate:
    """The prediction-powered estimate, with power tuning (Angelopoulos et al., arXiv:2311.01453).

    It moves the people's mean by how far their sample is from all items in the model's eyes, times the
    slope of their labels on the model's. A useless model has no slope, and so does no harm.
    Where the items have writers, `is_checked` says which of the model's items are the people's.
    """
    alone = mean_over_dialogues(people, span)
    guessed = people._replace(values=model_on_checked).as_shares(span)
    people, model = people.as_shares(span), model.as_shares(span)
    slope, unchecked = slope_of(people, guessed), 1 - len(people.values) / len(model.values)
    if not (slope and unchecked and people.units > 2):
        return with_writers(alone, people)
    residuals = people._replace(values=people.values - slope * guessed.values)
    share = min(1.0, max(0.0, residuals.mean + slope * model.mean))
    # A checked dialogue is in both terms, so its two errors are added before they are squared.
    errors, degrees = residuals.errors + slope * model.errors, people.units - 2
    # Where the model's labels cluster otherwise outside the sample, it may err on whole dialogues there.
    unlike = slope**2 * abs(model.likeness - guessed.likeness) * people.clustering
    unseen = unchecked * (UNSEEN_ERRORS / people.effective_items**2 + unlike)
    worth = items_worth(share, float(errors @ errors) * people.units / degrees + unseen, people, degrees)
    found = on_scale(share, worth, errors, people, span)
    low, high = alone.interval or span
    if width(found.interval or span) <= high - low:
        return with_writers(found, corrected_items(model, residuals, slope, is_checked))
    # People's interval holds too. Taking their value with it would favour the samples that came out low.
    return with_writers(replace(alone, value=min(high, max(low, found.value or 0))), people)


def corrected_items(model: Observed, residuals: Observed, slope: float, is_checked: Any) -> Observed:
    """Gives each item its part of the corrected mean, so that a writer's items give their corrected mean."""
    values = slope * model.values
    if model.writers:
        stands_for = (
            residuals.weights / residuals.weights.sum() * model.weights.sum() / model.weights[is_checked]
        )
        values[is_checked] += stands_for * (residuals.values - residuals.mean)
    return model._replace(values=values)


def slope_of(people: Observed, guessed: Observed) -> float:
    deviations = guessed.values - guessed.mean
    spread = people._replace(values=deviations**2).mean
    together = people._replace(values=deviations * people.values).mean
    return min(1.0, max(0.0, together / spread)) if spread > NO_VARIANCE else 0.0
