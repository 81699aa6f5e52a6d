"""One pass of all background work. Every step is safe to run twice, or twice at once."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from django.conf import settings
from django.db import close_old_connections
from django.utils import timezone

from collection.db.process_locks import exclusive
from collection.db.table_statistics import analyse_outgrown_tables
from collection.models import Batch, Heartbeat, Job, PlatformState, Study
from collection.studies.jobs import restart
from collection.sync.batch_job import due_batches, sync_if_due, sync_now
from collection.sync.follow_up import follow_up, follow_up_is_due
from collection.tasks.offering import offer_all_waiting_tasks
from collection.tasks.planted import stock_all_checks
from collection.work.assignments import expire_holds
from collection.work.questionnaire import pay_those_without_a_task
from collection.workers.exclusion import reopen_withheld_places
from conversation.dialogues import follow_all_talks
from conversation.live.clock import tend_everything
from conversation.partners.replying import stop_runs_in_trouble
from quality.review.sampling import sample_new_work
from reflect_site.background.job_process import start_due_jobs
from reflect_site.background.jobs import run_due_jobs
from reflect_site.background.partners import reply_once, start_partners
from reflect_site.background.side_tasks import attempt, hand_off, start_thread
from reflect_site.notifications.sending import notifications_are_due, notify
from reflect_site.services.resuming import resume_bulk_work


@dataclass(frozen=True)
class SweepResult:
    holds_expired: int
    spot_checks_drawn: int
    batches: list[Batch]


def steps_for_talks(replying: Callable[[], None]) -> list[Callable[[], None]]:
    if not Study.objects.filter(has_talks=True).exists():
        return []
    return [replying, tend_everything, stop_runs_in_trouble, follow_all_talks]


def sweep() -> SweepResult:
    """Does everything in this process, without waiting for any batch's turn."""
    for step in steps_for_talks(reply_once):
        step()
    holds_expired = expire_holds()
    resume_bulk_work()
    reopen_withheld_places()
    pay_those_without_a_task()
    offer_all_waiting_tasks()
    stock_all_checks()
    # A model that failed is tried again only when a person asks, as they do by sweeping.
    restart(Job.objects.filter(kind__in=Job.USE_THE_SENTENCE_MODEL, state=Job.State.FAILED))
    run_due_jobs(wait=True)
    # Stage 1 goes first, so that the work it confirms is published in the same pass.
    active = (
        PlatformState.objects.exclude(due_at=None).order_by("batch__stage", "pk").values_list("pk", flat=True)
    )
    batches = [sync_now(batch_id) for batch_id in active]
    follow_up()
    spot_checks_drawn = sample_new_work(may_wait=False)
    if notifications_are_due(early=True):
        notify(early=True)
    return SweepResult(holds_expired, spot_checks_drawn, batches)


def background_sweep() -> None:
    """What rq's cron or the server's thread runs. Whatever can take long is handed off."""
    Heartbeat.objects.update_or_create(pk=1, defaults={"at": timezone.now()})
    for step in (
        analyse_outgrown_tables,
        *steps_for_talks(start_partners),
        expire_holds,
        reopen_withheld_places,
        pay_those_without_a_task,
        offer_all_waiting_tasks,
        stock_all_checks,
        start_due_jobs,
    ):
        attempt(step)
    for batch_id in due_batches().values_list("pk", flat=True):
        hand_off(sync_if_due, batch_id)
    if follow_up_is_due():
        hand_off(follow_up)
    attempt(partial(sample_new_work, may_wait=True))
    if notifications_are_due():
        start_thread(notify)  # Even under rq: a slow mail server must not take the sweep's worker.


def resume_bulk_work_alone() -> None:
    """Bulk work can take minutes, so it gets one rq worker at most, which leaves another for the sweep."""
    with exclusive("bulk-work", wait=False) as had:
        if had:
            resume_bulk_work()


# Each of these runs every few seconds, on a thread or as an rq job of its own.
RECURRING = (background_sweep, resume_bulk_work_alone)


def repeat_until(stopped: threading.Event, work: Callable[[], None]) -> None:
    while not stopped.wait(settings.SWEEP_SECONDS):
        close_old_connections()
        attempt(work)
