"""The error that comes from who happened to write a condition's replies.

A condition is given to a worker, so other workers would have given another figure, however many the contexts.
Each writer is taken to add an effect of their own, whose variance is estimated from the writers' means.
"""

from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np

# The estimate of the writers' variance starts from this share of a reply's, and is refined this often.
FIRST_GUESS, STEPS = 0.1, 4
# Writers whose replies never vary may do so by chance, so their squares allow for half an odd reply.
UNSEEN_SQUARES = 0.125
# A few writers may be alike by chance too, so they differ at least as if half of one were ten points off.
UNSEEN_WRITERS = 0.5 * 0.1**2


class WriterError(NamedTuple):
    """What one system's writers add to the variance of a mean, on a scale from 0 to 1."""

    writers: int
    variance: float = 0
    doubt: float = 0  # Half the variance of that estimate, as Satterthwaite's formula takes it.
    between: float = 0  # The variance of the writers' own effects.


def writer_error(values: Any, weights: Any, dialogues: Any, writers: Any) -> WriterError:
    """Takes an entry for each item of a mean. An item that no worker wrote has the writer 0."""
    own, size = writers > 0, int(dialogues.max()) + 1
    # One writer's replies to one dialogue are a cell. The dialogues' error already counts their likeness.
    cells, cell = np.unique(writers[own] * size + dialogues[own], return_inverse=True)
    writer, dialogue = np.unique(cells // size, return_inverse=True)[1], cells % size
    weight = np.bincount(cell, weights[own])
    value, weight = np.bincount(cell, (weights * values)[own]) / weight, weight / weights.sum()
    load, squares = np.bincount(writer, weight), np.bincount(writer, weight**2)
    if len(load) in {1, len(cells)}:
        return WriterError(len(load))
    means = np.bincount(writer, weight * value) / load
    errors = weight * (value - means[writer])
    spare = (squares * (1 - squares / load**2)).sum()
    unit = squares.sum() / len(cells)
    within = (errors @ errors + UNSEEN_SQUARES * unit) / spare
    # A dialogue that several writers answered moves their means together, and so doesn't set them apart.
    together = (np.bincount(dialogue, errors) ** 2).sum() - errors @ errors
    shared = max(0.0, together / (np.sqrt(squares).sum() ** 2 - squares.sum()))
    noise = max(within - shared, UNSEEN_SQUARES * unit / spare)
    between, information = variance_between(means, noise * squares / load**2, FIRST_GUESS * within)
    pairs = float(load @ load - squares.sum())  # The share of all pairs of cells that have one writer.
    return WriterError(len(load), pairs * between, pairs**2 / information, between)


def variance_between(means: Any, noises: Any, between: float) -> tuple[float, float]:
    """Estimates the variance of true means by REML, with Fisher scoring. Also returns twice its information.

    A writer of two replies then counts for little, and one of two hundred for no more than one writer.
    """

    def weighed(between: float) -> tuple[Any, float]:
        weights = 1 / (between + noises)
        total, squares = weights.sum(), weights @ weights
        return weights, float(squares - 2 * (weights**3).sum() / total + (squares / total) ** 2)

    for _ in range(STEPS):
        weights, information = weighed(between)
        scores = weights * (means - weights @ means / weights.sum())
        expected = weights.sum() - weights @ weights / weights.sum()
        between = max(UNSEEN_WRITERS / len(means), between + float(scores @ scores - expected) / information)
    return between, weighed(between)[1]


def degrees_of(variance: float, errors: Sequence[WriterError]) -> float:
    """Satterthwaite's degrees of freedom for a variance that these errors are part of."""
    if not (doubt := sum(each.doubt for each in errors)):
        return inf
    return max(variance**2 / doubt, min(each.writers for each in errors) - 1)
