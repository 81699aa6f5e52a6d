"""Work over time, and when it will be done at this pace."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.db.models import Count, Max, Min, Q, QuerySet
from django.utils import timezone

from collection.models import Assignment, StageNumber, Study

FEWEST_PERIODS, MOST_PERIODS = 12, 24
STEPS = [timedelta(minutes=n) for n in (5, 15, 60, 180, 720)] + [timedelta(days=n) for n in (1, 7, 30, 365)]
EPOCH = datetime(2024, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Period:
    start: datetime
    stage_1: int
    stage_2: int

    @property
    def total(self) -> int:
        return self.stage_1 + self.stage_2


def submitted(study: Study) -> QuerySet[Assignment]:
    return Assignment.objects.filter(task__study=study, worker__unidentified=False).exclude(submitted_at=None)


def activity(study: Study) -> list[Period]:
    """Submissions from the first on, in equal periods of a round length."""
    span = submitted(study).aggregate(first=Min("submitted_at"), last=Max("submitted_at"))
    if span["first"] is None:
        return []
    step = next(
        (each for each in STEPS if (span["last"] - span["first"]) / each < MOST_PERIODS - 1), STEPS[-1]
    )
    first = span["first"] - (span["first"] - EPOCH) % step
    count = max(FEWEST_PERIODS, (span["last"] - first) // step + 1)
    starts = [first + number * step for number in range(count)]
    counts = submitted(study).aggregate(
        **{
            f"{stage}_{number}": Count(
                "pk", filter=Q(task__stage=stage, submitted_at__gte=start, submitted_at__lt=start + step)
            )
            for number, start in enumerate(starts)
            for stage in StageNumber.values
        }
    )
    return [
        Period(start, counts[f"1_{number}"], counts[f"2_{number}"]) for number, start in enumerate(starts)
    ]


def expected_end(study: Study, remaining: int) -> datetime | None:
    """When the remaining assignments will be in, at the pace of the last hour or else the last day."""
    now = timezone.now()
    for window in (timedelta(hours=1), timedelta(days=1)):
        recent = submitted(study).filter(submitted_at__gt=now - window)
        found = recent.aggregate(count=Count("pk"), first=Min("submitted_at"))
        if found["count"] >= 3:
            return now + max(timedelta(minutes=2), (now - found["first"]) / found["count"] * remaining)
    return None
