"""The spot check's results, in a whole study and in each of its conditions."""

from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet

from quality.models import SpotCheck
from quality.reports.pass_rates import PassRate, pass_rate
from quality.verdicts import CHECKS_COUNTED_WORK


@dataclass(frozen=True)
class SpotCheckCounts:
    sampled: int
    done: int
    sensible: PassRate
    based_on_inference: PassRate  # Of the replies that have an inference.

    @property
    def waiting(self) -> int:
        return self.sampled - self.done


def spot_check_counts(checks: QuerySet[SpotCheck]) -> SpotCheckCounts:
    counts = checks.filter(CHECKS_COUNTED_WORK).aggregate(
        sampled=Count("pk"),
        done=Count("sensible"),
        sensible_passed=Count("pk", filter=Q(sensible=True)),
        based_asked=Count("based_on_inference"),
        based_passed=Count("pk", filter=Q(based_on_inference=True)),
    )
    return SpotCheckCounts(
        sampled=counts["sampled"],
        done=counts["done"],
        sensible=pass_rate(counts["sensible_passed"], counts["done"]),
        based_on_inference=pass_rate(counts["based_passed"], counts["based_asked"]),
    )
