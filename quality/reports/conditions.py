"""How each of a study's conditions is doing, so that one that loses more workers or replies shows."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.db.models import Case, Count, QuerySet, Sum, When

from collection.models import Study
from collection.models.tasks import IS_A_CONTROLS
from collection.work.conditions import taking_part
from quality.controls import CONDITION, responses_in
from quality.reports.spot_checks import SpotCheckCounts, spot_check_counts
from quality.verdicts import exported_responses


@dataclass(frozen=True)
class ConditionCounts:
    name: str
    inferences: bool
    workers: int  # All who were drawn into it.
    left: int  # Those of them who have no work that stands, and are not at work.
    responses: int
    possible: int
    dropped: int
    spot_checks: SpotCheckCounts

    @property
    def title(self) -> str:
        return self.name if self.inferences else f"{self.name} (no inferences)"

    @property
    def workers_in_words(self) -> str:
        return f"{self.workers:,} drawn, of whom {self.left:,} left or were left out"

    @property
    def responses_in_words(self) -> str:
        return f"{self.responses:,} of {self.possible:,} possible; {self.dropped:,} dropped in review"


def count_by(rows: QuerySet[Any], path: str) -> Counter[str]:
    return Counter(dict(rows.values_list(path).annotate(Count("pk"))))


def condition_counts(study: Study, kept_inferences: int) -> list[ConditionCounts]:
    if not study.conditions:
        return []
    staying = count_by(taking_part(study), "condition")
    drawn = count_by(study.workers.all(), "condition")
    responses = count_by(exported_responses(study), CONDITION)
    dropped = count_by(responses_in(study).exclude(removal=None), CONDITION)
    wanted = Case(When(dialogue__withdrawn=True, then="counted"), default="places")
    places = dict(
        study.tasks.filter(IS_A_CONTROLS).values_list("condition").annotate(places_wanted=Sum(wanted))
    )
    boxes = study.questions.count()
    return [
        ConditionCounts(
            name=name,
            inferences=inferences,
            workers=drawn[name],
            left=drawn[name] - staying[name],
            responses=responses[name],
            possible=kept_inferences * study.votes_required if inferences else places.get(name, 0) * boxes,
            dropped=dropped[name],
            spot_checks=spot_check_counts(study.spot_checks.filter(**{f"response__{CONDITION}": name})),
        )
        for name, inferences in study.arms
    ]
