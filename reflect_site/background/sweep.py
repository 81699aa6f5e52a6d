"""One pass of all background work. Every step is safe to run twice, or twice at once."""

import logging
import threading
from dataclasses import dataclass

from django.conf import settings
from django.db import close_old_connections
from django.utils import timezone

from collection.db.table_statistics import analyse_outgrown_tables
from collection.models import Batch, Heartbeat
from collection.sync.batch_job import due_batches, tend_if_due, tend_now
from collection.tasks.offering import offer_all_waiting_tasks
from collection.wakeups import enqueue
from collection.work.assignments import expire_holds
from collection.workers.exclusion import reopen_withheld_places
from quality.review.sampling import sample_new_work
from reflect_site.background.jobs import do_model_work, start_model_work_if_due

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SweepResult:
    holds_expired: int
    spot_checks_drawn: int
    batches: list[Batch]


def sweep() -> SweepResult:
    """Does everything in this process, without waiting for any batch's turn."""
    holds_expired = expire_holds()
    reopen_withheld_places()
    offer_all_waiting_tasks()
    do_model_work(wait=True)
    # Stage 1 goes first, so that the work it confirms is published in the same pass.
    active = Batch.objects.exclude(due_at=None).order_by("stage", "pk").values_list("pk", flat=True)
    batches = [tend_now(batch_id) for batch_id in active]
    return SweepResult(holds_expired, sample_new_work(may_wait=False), batches)


def background_sweep() -> None:
    """What rq's cron or the server's thread runs. With rq, each due batch becomes a job of its own."""
    Heartbeat.objects.update_or_create(pk=1, defaults={"at": timezone.now()})
    analyse_outgrown_tables()
    expire_holds()
    reopen_withheld_places()
    offer_all_waiting_tasks()
    start_model_work_if_due()
    for batch_id in due_batches().values_list("pk", flat=True):
        if settings.REDIS_URL:
            enqueue("collection.sync.batch_job.tend_if_due", batch_id)
        else:
            tend_if_due(batch_id)
    sample_new_work(may_wait=True)


def sweep_until(stopped: threading.Event) -> None:
    while not stopped.wait(settings.SWEEP_SECONDS):
        close_old_connections()
        try:
            background_sweep()
        except Exception:
            logger.exception("The sweep failed; it will run again.")
