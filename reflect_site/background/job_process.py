"""Keeps long jobs out of the web process: rq's workers run them, or else a child of `reflect serve`."""

import os
import subprocess
import sys
import time
from contextlib import suppress

from django.conf import settings
from django.db import close_old_connections

from collection.wakeups import enqueue
from reflect_site.background.jobs import due_jobs, run_job
from reflect_site.services.runs import RUNS

IDLE_SECONDS = 120
# A model's run can take hours, so it has a process of its own, and flags and uploads don't wait for it.
children: dict[bool, subprocess.Popen[bytes]] = {}


def start_due_jobs() -> None:
    for job_id, kind in due_jobs().values_list("pk", "kind"):
        is_run = kind in RUNS
        if settings.REDIS_URL:
            enqueue("reflect_site.background.jobs.run_job", job_id)
        elif is_run not in children or children[is_run].poll() is not None:
            command = [
                sys.executable,
                "-P",
                "-m",
                "reflect_site",
                "run_jobs",
                "--linger",
                *["--models"] * is_run,
            ]
            children[is_run] = subprocess.Popen(
                command, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
            )


def stop_job_process() -> None:
    for child in children.values():
        child.terminate()


def work_while_needed(*, models: bool = False) -> None:
    """Stays a while after its last job, since loading a model takes longer than using it."""
    server, last_busy = os.getppid(), time.monotonic()
    if hasattr(os, "nice"):
        os.nice(10)  # Workers' pages come first.
    with suppress(KeyboardInterrupt):
        while os.getppid() == server and time.monotonic() - last_busy < IDLE_SECONDS:
            close_old_connections()
            for job_id in [
                pk for pk, kind in due_jobs().values_list("pk", "kind") if (kind in RUNS) == models
            ]:
                run_job(job_id)
                last_busy = time.monotonic()
            time.sleep(settings.SWEEP_SECONDS)
