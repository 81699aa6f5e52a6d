"""Draws the spot check's sample. It only ever grows."""

from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta

from django.db import IntegrityError, transaction
from django.db.models import Count, Exists, Max, Min, OuterRef, QuerySet, Sum
from django.utils import timezone

from collection.db.bulk import insert_many
from collection.db.locks import lock_study
from collection.lib.chunks import in_chunks
from collection.models import Assignment, Response, Study
from quality.controls import CONDITION
from quality.models import SpotCheck
from quality.verdicts import CHECKS_COUNTED_WORK, kept_inferences, usable_responses

ASSIGNMENTS_PER_STEP = 5_000
# A draw reads the whole study. While work comes in, it gathers for this long for each of the study's tasks.
GATHERING_PER_TASK = timedelta(milliseconds=10)
PAUSE = timedelta(minutes=1)


def sample_new_work(*, may_wait: bool) -> int:
    """Draws checks for new work, and returns how many. Work that comes meanwhile waits for the next call."""
    due, drawn = Assignment.objects.filter(awaits_sweep=True), 0
    by_study = due.values_list("visit__batch__study").annotate(Min("submitted_at"), Max("submitted_at"))
    for study_id, oldest, latest in by_study:
        study = Study.objects.get(pk=study_id)
        if may_wait and is_gathering(study, oldest, latest):
            continue
        ids = list(due.filter(visit__batch__study=study).values_list("pk", flat=True))
        began = timezone.now()
        drawn += draw_sample(study)
        if study.decisions.filter(made_at__gte=began).exclude(actor=None).exists():
            continue  # The draw may have missed that decision, so the work stays due.
        for some in in_chunks(ids, ASSIGNMENTS_PER_STEP):
            due.filter(pk__in=some).update(awaits_sweep=False)
    return drawn


def is_gathering(study: Study, oldest_work: datetime, latest_work: datetime) -> bool:
    tasks: int = study.batches.aggregate(tasks=Sum("capacity", default=0))["tasks"]
    last_check, now = study.spot_checks.last(), timezone.now()
    since = max(oldest_work, last_check.drawn_at) if last_check else oldest_work
    return now - since < tasks * GATHERING_PER_TASK and now - latest_work < PAUSE


def draw_sample(study: Study) -> int:
    """Grows the sample to the study's share of the responses in each condition, lowest lots first."""
    while True:
        # The long read holds no lock, which on SQLite would stop every worker.
        before = study.spot_checks.count()
        checks = missing_checks(Study.objects.get(pk=study.pk))
        if not checks:
            return 0
        # The loop draws again if another draw got in first, or if a drawn response has been erased.
        with suppress(IntegrityError), transaction.atomic():
            lock_study(study.pk)
            if study.spot_checks.count() == before:
                return len(insert_many(SpotCheck, ["response_id"], zip(checks), study=study))


def missing_checks(study: Study) -> list[int]:
    """Returns the responses to draw."""
    usable, checks = usable_responses(study), study.spot_checks.filter(CHECKS_COUNTED_WORK)
    if not study.conditions:  # The tallies save reading every response.
        eligible = dict(kept_inferences(study).values_list("question").annotate(Sum("yes_votes")))
        return to_draw(study, usable, checks, "inference__question", eligible)
    missing = []
    for name, inferences in study.arms:
        own, stratum = usable.filter(**{CONDITION: name}), "inference__question" if inferences else "box"
        eligible = dict(own.values_list(stratum).annotate(Count("pk")))
        missing += to_draw(study, own, checks.filter(**{f"response__{CONDITION}": name}), stratum, eligible)
    return missing


def to_draw(
    study: Study,
    responses: QuerySet[Response],
    checks: QuerySet[SpotCheck],
    stratum: str,
    eligible: dict[int, int],
) -> list[int]:
    """Picks the responses that spread the checks over `stratum`: the questions, or a control's boxes."""
    drawn = dict(checks.values_list(f"response__{stratum}").annotate(Count("pk")))
    is_drawn = Exists(SpotCheck.objects.filter(response=OuterRef("pk")))
    undrawn = responses.filter(~is_drawn).order_by("lot", "pk")
    return [
        response_id
        for key, count in allot(eligible, drawn, study.spot_check_percent).items()
        for response_id in undrawn.filter(**{stratum: key}).values_list("pk", flat=True)[:count]
    ]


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
