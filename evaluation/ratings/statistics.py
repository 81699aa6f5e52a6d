"""Statistics of yes-or-no votes. Each is None where it is undefined."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from quality.reports.agreement import fleiss_kappa

RESAMPLES = 10_000
Votes = Sequence[bool]


def majority(votes: Votes, raters: int) -> bool | None:
    """As for inferences, a side needs more than half of the votes required."""
    yes, no = sum(votes), len(votes) - sum(votes)
    return True if 2 * yes > raters else False if 2 * no > raters else None


def share(labels: Sequence[bool]) -> float | None:
    return sum(labels) / len(labels) if labels else None


def fleiss(items: Sequence[Votes], raters: int) -> float | None:
    """Over the items that have every vote."""
    return fleiss_kappa(Counter(sum(votes) for votes in items if len(votes) == raters), raters)


def krippendorff_alpha(items: Sequence[Votes]) -> float | None:
    """Nominal alpha, over the items that have at least two votes."""
    pairable = [(sum(votes), len(votes)) for votes in items if len(votes) > 1]
    yes, total = sum(yes for yes, _ in pairable), sum(count for _, count in pairable)
    if yes in {0, total}:
        return None
    disagreements = sum(yes * (count - yes) / (count - 1) for yes, count in pairable)
    return 1 - (total - 1) * disagreements / (yes * (total - yes))


def cohen_kappa(pairs: Sequence[tuple[bool, bool]]) -> float | None:
    if not pairs:
        return None
    first, second = (sum(side) / len(pairs) for side in zip(*pairs, strict=True))
    by_chance = first * (1 - second) + second * (1 - first)
    return 1 - sum(a != b for a, b in pairs) / len(pairs) / by_chance if by_chance else None


def bootstrap_interval(pairs: Sequence[tuple[bool, bool]], seed: int) -> tuple[float, float] | None:
    """The 95% percentile interval of the first share minus the second, resampling whole contexts."""
    if len(pairs) < 2:
        return None
    counts = Counter(a - b for a, b in pairs)
    # A context's difference is -1, 0 or 1, so a resample is a draw of three counts.
    drawn = np.random.default_rng(seed).multinomial(
        len(pairs), [counts[d] / len(pairs) for d in (-1, 0, 1)], RESAMPLES
    )
    low, high = np.percentile((drawn[:, 2] - drawn[:, 0]) / len(pairs), [2.5, 97.5])
    return float(low), float(high)
