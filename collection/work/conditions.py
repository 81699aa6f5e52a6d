"""Drawing a worker into a condition. docs/reference/design.md has the method."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from django.db import IntegrityError, transaction
from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from collection.db.locks import require_lock
from collection.models import Assignment, Batch, Study, Worker
from collection.work.eligibility import TaskSearch
from collection.work.staffing import is_reading, short_of_people

Status = Assignment.Status


def taking_part(study: Study) -> QuerySet[Worker]:
    """Finds the drawn workers who have not left: their work stands, or they are at it now."""
    now, work = timezone.now(), Assignment.objects.filter(worker=OuterRef("pk"), task__condition__gt="")
    stands = Q(status__in=[Status.COUNTED, Status.PENDING, Status.SURPLUS])
    is_at_work = Exists(work.filter(stands | Q(status=Status.HELD, expires_at__gt=now)))
    return study.workers.filter(
        is_at_work | is_reading(), draw_number__isnull=False, excluded=False, erased_at=None
    )


def next_condition(seed: int, number: int, among: Sequence[str], sizes: Counter[str]) -> str:
    """Picks at random among the conditions with the fewest workers.

    While nobody leaves, each block of draws has every condition once. A leaver's condition comes next.
    """
    return min(
        among, key=lambda name: (sizes[name], hashlib.sha256(f"{seed}/{number}/{name}".encode()).digest())
    )


def needs_a_draw(batch: Batch, worker: Worker | None) -> bool:
    return bool(batch.traits.conditions_in(batch.study)) and not (worker and worker.condition)


def draw(worker: Worker, study: Study, among: Sequence[str]) -> None:
    require_lock(worker=worker.pk)
    while not worker.condition:
        number = study.workers.aggregate(last=Max("draw_number", default=0))["last"] + 1
        sizes = Counter(dict(taking_part(study).values_list("condition").annotate(Count("pk"))))
        drawn = {
            "condition": next_condition(study.seed, number, among, sizes),
            "draw_number": number,
            "drawn_at": timezone.now(),
        }
        # Of two draws at once, one finds its number taken, and counts again. The study needs no lock.
        with suppress(IntegrityError), transaction.atomic():
            Worker.objects.filter(pk=worker.pk).update(**drawn)
            vars(worker).update(drawn)


def draw_for_a_task(batch: Batch, worker: Worker) -> bool:
    """Draws a newcomer into a condition that has a task for them. Returns False if none has."""
    if not needs_a_draw(batch, worker):
        return True
    if among := TaskSearch.of(batch, worker).open_conditions():
        draw(worker, batch.study, short_of_people(batch, among))
    return bool(among)
