"""The arithmetic behind the flags. Vectors are rows of unit length; nothing here knows the database."""

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.floating]
Mask = NDArray[np.bool_]

# The mean and deviation of a response's similarity to dialogues that it wasn't written for, under the
# default model. They count as a few more background dialogues, which steadies a small pilot.
USUAL_FOR_CONTEXT = (0.14, 0.075)
USUAL_FOR_PEERS = (0.115, 0.048)
WEIGHT_OF_USUAL = 8
WEIGHT_OF_PEERS = 0.5


def unit(vectors: Matrix) -> Matrix:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def similarities(left: Matrix, right: Matrix) -> Matrix:
    """Row by row."""
    return np.asarray((left * right).sum(axis=1))


def standardised(own: Matrix, background: Matrix, usable: Mask, usual: tuple[float, float]) -> Matrix:
    """How many deviations each value stands above the usable values in its row of the background."""
    usual_mean, usual_deviation = usual
    count = usable.sum(axis=1) + WEIGHT_OF_USUAL
    mean = ((background * usable).sum(axis=1) + WEIGHT_OF_USUAL * usual_mean) / count
    squares = ((background - mean[:, None]) ** 2 * usable).sum(axis=1)
    return np.asarray((own - mean) / np.sqrt((squares + WEIGHT_OF_USUAL * usual_deviation**2) / count))


def relatedness(
    responses: Matrix,
    *,
    contexts: Matrix,
    peers: Matrix,
    other_contexts: Matrix,
    other_peers: Matrix,
    is_other: Mask,
) -> Matrix:
    """How much better each response fits its own dialogue than others. Near 0, it fits no better.

    `contexts` and `peers` have a row for each response; a row of `peers` is the mean of other workers'
    responses, or zeros if there are none. The `other_` pair has a row for each background dialogue.
    """
    by_context = standardised(
        similarities(responses, unit(contexts)),
        responses @ unit(other_contexts).T,
        is_other,
        USUAL_FOR_CONTEXT,
    )
    by_peers = standardised(
        similarities(responses, peers), responses @ other_peers.T, is_other, USUAL_FOR_PEERS
    )
    weight = WEIGHT_OF_PEERS * peers.any(axis=1)
    return np.asarray((by_context + weight * by_peers) / (1 + weight))


def nearest(vectors: Matrix, candidates: Matrix, allowed: Mask) -> list[tuple[int, float]]:
    """Each vector's closest allowed candidate and their similarity, which is -1 if none is allowed."""
    table = np.where(allowed, vectors @ candidates.T, -1.0)
    return list(zip(table.argmax(axis=1).tolist(), table.max(axis=1).tolist(), strict=True))


def priority(value: float, mild: float, severe: float, band: tuple[float, float]) -> float:
    """Places a value within its kind's band of the review queue."""
    lowest, highest = band
    return lowest + (highest - lowest) * min(1.0, max(0.0, (value - mild) / (severe - mild)))


def following(replies: Matrix, inferences: Matrix) -> float:
    """How much closer a task's replies are to their own inferences than to its others. Near 0, no closer.

    Taking out the row and column means leaves out how close a text is to everything.
    """
    table = replies @ inferences.T
    table = table - table.mean(axis=0) - table.mean(axis=1)[:, None] + table.mean()
    return float(table.diagonal().mean() / max(float(table.std()), 1e-6))
