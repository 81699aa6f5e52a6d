"""Work over time, and when it will be done at this pace."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.db.models import Case, Count, Max, Min, QuerySet, When
from django.utils import timezone

from collection.models import Assignment, Study
from collection.models.stages import stage_choices, stages_with

FEWEST_PERIODS, MOST_PERIODS = 12, 24
STEPS = [timedelta(minutes=n) for n in (5, 15, 60, 180, 720)] + [timedelta(days=n) for n in (1, 7, 30, 365)]
EPOCH = datetime(2024, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Period:
    start: datetime
    counts: dict[int, int]  # By stage.

    @property
    def total(self) -> int:
        return sum(self.counts.values())


def stages_in(study: Study) -> dict[int, str]:
    """Returns the labels of the stages to report on: those with a cohort, and any other that was launched."""
    shown = {*stages_with(has_cohort=True), *study.batches.values_list("stage", flat=True)}
    return {number: label for number, label in stage_choices() if number in shown}


def submitted(study: Study) -> QuerySet[Assignment]:
    return Assignment.objects.filter(task__study=study, worker__unidentified=False).exclude(submitted_at=None)


def activity(study: Study, stages: Collection[int]) -> list[Period]:
    """Counts submissions from the first on, in equal periods of a round length."""
    span = submitted(study).aggregate(first=Min("submitted_at"), last=Max("submitted_at"))
    if span["first"] is None:
        return []
    length = span["last"] - span["first"]
    step = next((each for each in STEPS if length / each < MOST_PERIODS - 1), STEPS[-1])
    first = span["first"] - (span["first"] - EPOCH) % step
    count = max(FEWEST_PERIODS, (span["last"] - first) // step + 1)
    starts = [first + number * step for number in range(count)]
    period = Case(*(When(submitted_at__lt=start + step, then=number) for number, start in enumerate(starts)))
    rows = submitted(study).values_list(period, "task__stage").annotate(Count("pk"))
    counts = Counter({(number, stage): count for number, stage, count in rows})
    return [
        Period(start, {stage: counts[number, stage] for stage in stages})
        for number, start in enumerate(starts)
    ]


def recent_pace(study: Study) -> timedelta | None:
    """Returns the time between submissions in the last hour, or else in the last day."""
    now = timezone.now()
    for window in (timedelta(hours=1), timedelta(days=1)):
        recent = submitted(study).filter(submitted_at__gt=now - window)
        found = recent.aggregate(count=Count("pk"), first=Min("submitted_at"))
        if found["count"] >= 3:
            pace: timedelta = (now - found["first"]) / found["count"]
            return pace
    return None


def expected_end(pace: timedelta, remaining: int) -> datetime:
    return timezone.now() + max(timedelta(minutes=2), pace * remaining)
