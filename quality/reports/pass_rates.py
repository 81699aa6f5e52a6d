from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist

Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class PassRate:
    """A share with its 95% Wilson interval, which stays honest for small samples and rates near 100%."""

    passed: int
    checked: int
    rate: float | None = None
    interval: tuple[float, float] | None = None

    def __str__(self) -> str:
        if self.rate is None or self.interval is None:
            return "none checked yet"
        low, high = self.interval
        return f"{self.rate:.0%} of {self.checked:,} (95% interval {low:.0%} to {high:.0%})"


def pass_rate(passed: int, checked: int) -> PassRate:
    if not checked:
        return PassRate(passed, checked)
    return PassRate(passed, checked, passed / checked, wilson_interval(passed / checked, checked))


def wilson_interval(rate: float, count: float) -> tuple[float, float]:
    weight = Z_95**2 / count
    centre = (rate + weight / 2) / (1 + weight)
    margin = sqrt(weight * rate * (1 - rate) + weight**2 / 4) / (1 + weight)
    return max(0.0, min(rate, centre - margin)), min(1.0, max(rate, centre + margin))
