"""The area under the ROC curve, with DeLong's interval, clustered by dialogue."""

from typing import Any

import numpy as np

from evaluation.figures.intervals import Estimate, t_95
from quality.reports.pass_rates import Z_95, wilson_interval

# Of one item's rank among others, if its score says nothing.
VARIANCE_OF_A_RANK = 1 / 12


def auroc(truth: Any, scores: Any, dialogues: Any, *, in_folds: bool = False) -> Estimate:
    """The mean over the classes, each against the rest. `truth` has a column of booleans for each.

    A class that never occurs, or always does, is left out. With `in_folds`, the scores are cross-validated.
    """
    from scipy.stats import rankdata

    numbers, columns = (
        np.unique(dialogues, return_inverse=True)[1],
        np.flatnonzero(truth.any(0) & ~truth.all(0)),
    )
    if not len(columns):
        return Estimate(None, None)
    areas, errors, unseen = [], np.zeros(len(numbers)), 0.0
    for is_one, own in ((truth[:, each], scores[:, each]) for each in columns):
        ranks, ones, others = rankdata(own), is_one.sum(), (~is_one).sum()
        above = (ranks[is_one] - rankdata(own[is_one])) / others
        below = 1 - (ranks[~is_one] - rankdata(own[~is_one])) / ones
        areas.append(above.mean())
        errors[is_one] += (above - areas[-1]) / ones
        errors[~is_one] += (below - areas[-1]) / others
        # A class with few items shows less spread than it has.
        unseen += VARIANCE_OF_A_RANK / min(ones, others) ** 2
    value, by_dialogue = float(np.mean(areas)), np.bincount(numbers, errors)
    if (units := len(by_dialogue)) < 2:
        return Estimate(value, None)
    variance = (by_dialogue @ by_dialogue * units / (units - 1) + unseen) / len(columns) ** 2
    if in_folds:  # Two folds that agree by chance do so twice, as each one's model scores the other.
        variance *= 2
    worth = value * (1 - value) / variance or truth[:, columns].sum(axis=0).min()
    return Estimate(value, wilson_interval(value, float(worth) * (Z_95 / t_95(units - 1)) ** 2))
