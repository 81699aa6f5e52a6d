"""P-values that agree with the intervals, and Holm's correction of several."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from evaluation.figures.intervals import Estimate, Interval, difference, t_95
from evaluation.figures.records import Figure, Subject
from quality.reports.pass_rates import Z_95

# An interval is searched between these widths, in standard errors. The widest has a p-value near 1e-15.
NARROWEST, WIDEST = 1e-6, 8.0
SMALLEST_SHOWN = 0.001


def p_of_leaving_out(null: float, interval_at: Callable[[float], Interval], degrees: float) -> float:
    """Finds the level at which a family of intervals just reaches `null`.

    The search keeps to one side of 95%, so p is under .05 exactly when the 95% interval leaves `null` out.
    """
    from scipy.optimize import brentq
    from scipy.special import ndtr, stdtr

    def distance(z: float) -> float:
        low, high = interval_at(z)
        return max(low - null, null - high)

    if distance(NARROWEST) <= 0:
        return 1.0
    if distance(Z_95) <= 0:
        z = brentq(distance, NARROWEST, Z_95)
    else:
        z = WIDEST if distance(WIDEST) > 0 else brentq(distance, Z_95, WIDEST)
    # Holm's correction reads far into the tail, which is heavier when a variance comes from few dialogues.
    return float(2 * max(ndtr(-z), stdtr(degrees, -z * t_95(degrees) / Z_95)))


def at_width(mean: Estimate, z: float) -> Estimate:
    return replace(mean, interval=mean.wilson.interval_at(z)) if mean.wilson else mean


def p_of_equal_means(one: Estimate, other: Estimate) -> float | None:
    """The two-sided p-value of a difference. A ratio's interval holds 1 where the difference's holds 0."""
    if not (one.wilson and other.wilson and difference(one, other).interval):
        return None

    def interval_at(z: float) -> Interval:
        found = difference(at_width(one, z), at_width(other, z))
        return found.interval or (found.value or 0, found.value or 0)

    return p_of_leaving_out(0, interval_at, max(1, min(one.wilson.degrees, other.wilson.degrees)))


def p_of_even_chances(rate: Estimate) -> float | None:
    """The two-sided p-value of a win rate against a half."""
    if not rate.wilson:
        return None
    return p_of_leaving_out(0.5, rate.wilson.interval_at, max(1, rate.wilson.degrees))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Corrects one table's p-values by Holm's method. None stands for no test, and stays None."""
    tests = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    corrected: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, place) in enumerate(tests):
        corrected[place] = highest = max(highest, min(1.0, p * (len(tests) - rank)))
    return corrected


def tests_of(figures: Sequence[Figure]) -> list[Subject]:
    """Names each figure's test. The two options of a choice mirror each other, and so share one."""
    options = defaultdict(set)
    for each in figures:
        options[each.subject.criterion].add(each.subject.option)
    return [
        each.subject._replace(option="") if len(options[each.subject.criterion]) == 2 else each.subject
        for each in figures
    ]


def p_values_by_test(figures: Sequence[Figure]) -> dict[Subject, float]:
    tests = zip(tests_of(figures), figures, strict=True)
    return {test: each.p_value for test, each in tests if each.p_value is not None}


def corrected_p_values(figures: Sequence[Figure]) -> list[float | None]:
    """Corrects one labeller's comparisons by Holm's method."""
    by_test = p_values_by_test(figures)
    corrected = dict(zip(by_test, holm(list(by_test.values())), strict=True))
    return [corrected.get(test) for test in tests_of(figures)]


def p_text(p: float) -> str:
    """Three decimals. Rounding never carries a value across .05, where the interval's verdict changes."""
    if p < SMALLEST_SHOWN:
        return f"<{SMALLEST_SHOWN}"
    return f"{min(p, 0.049) if p < 0.05 else p:.3f}"
