"""Keeps long jobs away from the web process, the sweep, and jobs of other kinds.

rq's workers run them, or else a child process for each kind.
"""

import os
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from django.conf import settings
from django.db import close_old_connections

from collection.models import Job
from collection.wakeups import enqueue, is_unattended, workers_of
from reflect_site.actions.runs import RUNS
from reflect_site.background.jobs import due_jobs, is_running, run_job

IDLE_SECONDS, LOOK_SECONDS = 120, 0.25
NICENESS = 10
JOBS_QUEUE, MODELS_QUEUE = "jobs", "models"
children: dict[str, subprocess.Popen[bytes]] = {}
starting = threading.Lock()
serving = threading.Event()  # Set in a server that has its jobs run by children.


def queue_of(kind: str) -> str:
    return MODELS_QUEUE if kind in RUNS else JOBS_QUEUE


def start_due_jobs() -> None:
    jobs = list(due_jobs())
    if not settings.REDIS_URL:
        for kind in {job.kind for job in jobs}:
            start_child(kind)
        return
    running = [job for job in jobs if is_running(job)]
    waiting = [job for job in jobs if job not in running]
    busy = Counter(queue_of(job.kind) for job in running)
    # A child takes a kind that isn't running, if other kinds have all of the queue's workers or it has none.
    for kind in {job.kind for job in waiting} - {job.kind for job in running}:
        if 0 < busy[queue := queue_of(kind)] >= workers_of(queue) or is_unattended(queue):
            start_child(kind)
    for job in waiting:
        wake_for(job)


def wake_for(job: Job) -> None:
    enqueue("reflect_site.background.jobs.run_job", job.pk, queue=queue_of(job.kind))


def start_soon(job: Job) -> None:
    """Spares a new job the wait for the next sweep."""
    wake_for(job)
    if serving.is_set():
        start_child(job.kind)


def start_child(kind: str, *options: str) -> None:
    """Starts `run_jobs` for this kind of work, unless that runs."""
    with starting:
        if kind in children and children[kind].poll() is None:
            return
        children[kind] = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "reflect_site",
                "run_jobs",
                "--linger",
                *(options or ["--kind", kind]),
            ],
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
            time.sleep(settings.SWEEP_SECONDS if Job.Kind.FLAGS in kinds else LOOK_SECONDS)
