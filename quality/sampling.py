"""Draws the spot check's sample. It only ever grows."""

from collections import Counter

from django.db import transaction
from django.db.models import Count, Sum

from collection.models import Study
from collection.studies import lock_study
from quality.models import SpotCheck
from quality.verdicts import CHECKS_COUNTED_WORK, kept_inferences, responses_to_kept


@transaction.atomic
def draw_sample(study: Study) -> int:
    """Tops the sample up to the study's share of responses to kept inferences, lowest lots first."""
    study = lock_study(study.pk)
    kept = kept_inferences(study)
    eligible = dict(kept.values_list("question").annotate(Sum("yes_votes")))
    drawn = dict(
        study.spot_checks.filter(CHECKS_COUNTED_WORK)
        .values_list("response__inference__question")
        .annotate(Count("pk"))
    )
    undrawn = responses_to_kept(study).filter(spot_check=None).order_by("lot", "pk")
    checks = [
        SpotCheck(study=study, response_id=response_id)
        for question, count in allot(eligible, drawn, study.spot_check_percent).items()
        for response_id in undrawn.filter(inference__question=question).values_list("pk", flat=True)[:count]
    ]
    return len(SpotCheck.objects.bulk_create(checks, batch_size=1000))


def allot(eligible: dict[int, int], drawn: dict[int, int], percent: int) -> Counter[int]:
    """How many more to draw for each question: each draw goes to the one furthest below its share."""
    target = -(-sum(eligible.values()) * percent // 100)
    shortfalls = {key: eligible[key] * percent - drawn.get(key, 0) * 100 for key in sorted(eligible)}
    allotted: Counter[int] = Counter()
    for _ in range(target - sum(drawn.values())):
        neediest = max(shortfalls, key=shortfalls.__getitem__)
        allotted[neediest] += 1
        shortfalls[neediest] -= 100
    return allotted
