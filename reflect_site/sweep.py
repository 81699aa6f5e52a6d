"""One pass of all background work. Every step is safe to run twice, or twice at once."""

import logging
import threading
from dataclasses import dataclass

from django.db import close_old_connections

from collection.assignments import expire_holds
from collection.models import Assignment, Study
from collection.offering import offer_all_waiting_tasks
from quality.sampling import draw_sample

logger = logging.getLogger(__name__)
SWEEP_SECONDS = 5
ASSIGNMENTS_PER_STEP = 5_000


@dataclass(frozen=True)
class SweepResult:
    holds_expired: int
    spot_checks_drawn: int


def sweep() -> SweepResult:
    holds_expired = expire_holds()
    offer_all_waiting_tasks()
    return SweepResult(holds_expired, follow_up_new_work())


def follow_up_new_work() -> int:
    due = Assignment.objects.filter(awaits_sweep=True)
    drawn = 0
    # Work that arrives meanwhile is left to the next sweep, so that this one ends.
    new_work = list(due.values_list("pk", "task__study"))
    for study in Study.objects.filter(pk__in={study_id for _, study_id in new_work}):
        drawn += draw_sample(study)
    for start in range(0, len(new_work), ASSIGNMENTS_PER_STEP):
        ids = [pk for pk, _ in new_work[start : start + ASSIGNMENTS_PER_STEP]]
        due.filter(pk__in=ids).update(awaits_sweep=False)
    return drawn


def sweep_until(stopped: threading.Event) -> None:
    while not stopped.wait(SWEEP_SECONDS):
        close_old_connections()
        try:
            sweep()
        except Exception:
            logger.exception("The sweep failed; it will run again.")
