"""Keeps long jobs away from the web process, the sweep, and jobs of other kinds.

rq's workers run them, or else a child process for each kind.
"""

import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Collection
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


def queue_of(kind: str) -> str:
    return MODELS_QUEUE if kind in RUNS else JOBS_QUEUE


def start_due_jobs() -> None:
    by_kind = defaultdict(list)
    for job in due_jobs():
        by_kind[job.kind].append(job)
    for kind, jobs in by_kind.items():
        if settings.REDIS_URL:
            hand_to_rq(kind, jobs)
        else:
            start_child(kind)


def hand_to_rq(kind: str, jobs: list[Job]) -> None:
    """Where the queue has no rq worker, or all are busy with other kinds, a child takes the jobs."""
    waiting = [job for job in jobs if not is_running(job)]
    if waiting == jobs and is_unattended(queue_of(kind)):
        start_child(kind)
    for job in waiting:
        enqueue("reflect_site.background.jobs.run_job", job.pk, queue=queue_of(kind))


def start_child(kind: str) -> None:
    if kind not in children or children[kind].poll() is not None:
        children[kind] = subprocess.Popen(
            [sys.executable, "-P", "-m", "reflect_site", "run_jobs", "--linger", "--kind", kind],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )


def stop_job_process() -> None:
    for child in children.values():
        child.terminate()


def lower_priority() -> None:
    """Workers' pages come first. An rq worker's child goes no lower than its parent, or it would starve."""
    if hasattr(os, "nice"):
        os.nice(max(0, NICENESS - os.nice(0)))


def work_while_needed(kinds: Collection[str]) -> None:
    """Stays a while after its last job, since loading a model takes longer than using it."""
    server, last_busy = os.getppid(), time.monotonic()
    lower_priority()
    with suppress(KeyboardInterrupt):
        while os.getppid() == server and time.monotonic() - last_busy < IDLE_SECONDS:
            close_old_connections()
            for job in due_jobs(kinds):
                run_job(job.pk)
                last_busy = time.monotonic()
            # Flags gather for a while, since a step costs much the same for one submission as for ten.
            time.sleep(settings.SWEEP_SECONDS if Job.Kind.FLAGS in kinds else 1)
