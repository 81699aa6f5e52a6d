"""Keeps long jobs away from the web process and the sweep: rq's workers run them, or else a child process."""

import os
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress

from django.conf import settings
from django.db import close_old_connections

from collection.models import Job
from collection.wakeups import enqueue, is_unattended
from reflect_site.actions.runs import RUNS
from reflect_site.background.jobs import due_jobs, is_running, run_job

IDLE_SECONDS = 120
NICENESS = 10
JOBS_QUEUE, MODELS_QUEUE = "jobs", "models"
children: dict[str, subprocess.Popen[bytes]] = {}


def queue_of(job: Job) -> str:
    """Names the job's queue. A model's run can take hours, and flags and uploads must not wait for it."""
    return MODELS_QUEUE if job.kind in RUNS else JOBS_QUEUE


def start_due_jobs() -> None:
    by_queue = defaultdict(list)
    for job in due_jobs():
        by_queue[queue_of(job)].append(job)
    for queue, jobs in by_queue.items():
        if settings.REDIS_URL:
            hand_to_rq(queue, jobs)
        else:
            start_child(queue)


def hand_to_rq(queue: str, jobs: list[Job]) -> None:
    """Where no rq worker serves the queue, as beside a bare `reflect rqworker`, a child takes its jobs."""
    waiting = [job for job in jobs if not is_running(job)]
    if waiting == jobs and is_unattended(queue):
        start_child(queue)
    for job in waiting:
        enqueue("reflect_site.background.jobs.run_job", job.pk, queue=queue)


def start_child(queue: str) -> None:
    if queue not in children or children[queue].poll() is not None:
        options = ["--linger", "--models"] if queue == MODELS_QUEUE else ["--linger"]
        children[queue] = subprocess.Popen(
            [sys.executable, "-P", "-m", "reflect_site", "run_jobs", *options],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )


def stop_job_process() -> None:
    for child in children.values():
        child.terminate()


def lower_priority() -> None:
    """Workers' pages come first. An rq worker's child goes no lower than its parent, or it would starve."""
    if hasattr(os, "nice"):
        os.nice(max(0, NICENESS - os.nice(0)))


def work_while_needed(*, models: bool = False) -> None:
    """Stays a while after its last job, since loading a model takes longer than using it."""
    server, last_busy = os.getppid(), time.monotonic()
    queue = MODELS_QUEUE if models else JOBS_QUEUE
    lower_priority()
    with suppress(KeyboardInterrupt):
        while os.getppid() == server and time.monotonic() - last_busy < IDLE_SECONDS:
            close_old_connections()
            for job in [job for job in due_jobs() if queue_of(job) == queue]:
                run_job(job.pk)
                last_busy = time.monotonic()
            time.sleep(settings.SWEEP_SECONDS)
