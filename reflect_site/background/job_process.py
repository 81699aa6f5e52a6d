"""Keeps long jobs out of the web process: rq's workers run them, or else a child of `reflect serve`."""

import os
import subprocess
import sys
import time
from contextlib import suppress

from django.conf import settings
from django.db import close_old_connections

from collection.wakeups import enqueue
from reflect_site.background.jobs import due_jobs, run_due_jobs

IDLE_SECONDS = 120
children: list[subprocess.Popen[bytes]] = []


def start_due_jobs() -> None:
    children[:] = [child for child in children if child.poll() is None]
    due = list(due_jobs().values_list("pk", flat=True))
    if settings.REDIS_URL:
        for job_id in due:
            enqueue("reflect_site.background.jobs.run_job", job_id)
    elif due and not children:
        command = [sys.executable, "-P", "-m", "reflect_site", "run_jobs", "--linger"]
        children.append(subprocess.Popen(command, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}))


def stop_job_process() -> None:
    for child in children:
        child.terminate()


def work_while_needed() -> None:
    """Stays a while after its last job, since loading a model takes longer than using it."""
    server, last_busy = os.getppid(), time.monotonic()
    if hasattr(os, "nice"):
        os.nice(10)  # Workers' pages come first.
    with suppress(KeyboardInterrupt):
        while os.getppid() == server and time.monotonic() - last_busy < IDLE_SECONDS:
            close_old_connections()
            if due_jobs().exists():
                run_due_jobs()
                last_busy = time.monotonic()
            time.sleep(settings.SWEEP_SECONDS)
