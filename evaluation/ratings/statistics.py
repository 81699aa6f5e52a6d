"""Agreement between raters. Each figure is None where it is undefined.

The libraries are imported where they are used, since most commands and pages need none of them.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

RESAMPLES = 10_000
Votes = Sequence[Hashable]


def share(labels: Sequence[bool]) -> float | None:
    return sum(labels) / len(labels) if labels else None


def counts_of(items: Sequence[Votes], options: Sequence[Hashable] = ()) -> Any:
    """A row for each item, and a column for each option that anyone chose, in the options' order."""
    chosen = {vote for votes in items for vote in votes}
    columns = [each for each in options if each in chosen] or list(chosen)
    return np.array([[list(votes).count(each) for each in columns] for votes in items]).reshape(
        len(items), len(columns)
    )


def fleiss(items: Sequence[Votes], raters: int) -> float | None:
    """Over the items that have every vote."""
    counts = counts_of([votes for votes in items if len(votes) == raters])
    if raters < 2 or counts.shape[1] < 2:
        return None
    from statsmodels.stats.inter_rater import fleiss_kappa

    return float(fleiss_kappa(counts))


def krippendorff_alpha(items: Sequence[Votes], ordered: Sequence[Hashable] = ()) -> float | None:
    """Over the items that have at least two votes.

    It is ordinal given the options in order, and else nominal.
    """
    counts = counts_of([votes for votes in items if len(votes) > 1], ordered)
    if counts.shape[1] < 2:
        return None
    import krippendorff

    return float(
        krippendorff.alpha(value_counts=counts, level_of_measurement="ordinal" if ordered else "nominal")
    )


def cohen_kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    if len({label for pair in pairs for label in pair}) < 2:
        return None
    from sklearn.metrics import cohen_kappa_score

    return float(cohen_kappa_score(*zip(*pairs, strict=True)))


def agreement(pairs: Sequence[tuple[str, str]], options: Sequence[str]) -> dict[str, Any]:
    """Each pair is the people's label and the model's. Macro-F1 is over the options that either used."""
    used = [each for each in options if each in {label for pair in pairs for label in pair}]
    scores, counts = {}, Counter(pairs)
    if pairs:
        from sklearn.metrics import f1_score

        scores = dict(
            zip(used, f1_score(*zip(*pairs, strict=True), labels=used, average=None).tolist(), strict=True)
        )
    return {
        "items": len(pairs),
        "macro_f1": sum(scores.values()) / len(scores) if scores else None,
        "cohen_kappa": cohen_kappa(pairs),
        "f1": {each: scores.get(each) for each in options},
        "confusion": {people: {model: counts[people, model] for model in options} for people in options},
    }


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
