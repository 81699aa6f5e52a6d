"""Background work that needs the sentence model: uploads, selection and flags.

It never runs in a web process. With Redis it is an rq job; `reflect serve` starts it as a child process.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress

from django.conf import settings
from django.db import close_old_connections
from django.db.models import Q, QuerySet

from collection.db.process_locks import exclusive
from collection.lib.errors import ReflectError
from collection.models import Study
from collection.studies.selection import select_base_turns
from collection.wakeups import enqueue
from quality.review.flag_decisions import flag_new_work, unflagged_work
from reflect_site.services.uploads import load_upload, waiting_uploads

IDLE_SECONDS = 120
CHILD_PROGRAM = (
    "import django; django.setup(); from reflect_site.background.jobs import work_while_needed as w; w()"
)
children: list[subprocess.Popen[bytes]] = []


def studies_with_work() -> QuerySet[Study]:
    return Study.objects.filter(
        Q(select_in_background=True) | Q(pk__in=unflagged_work().values("task__study"))
    )


def is_due() -> bool:
    # A model that failed is tried again only when a person asks, in the admin or with `reflect sweep`.
    return waiting_uploads().exists() or studies_with_work().filter(model_error="").exists()


def do_model_work(*, wait: bool = False) -> None:
    with exclusive("model-work", wait=wait) as had:
        if not had:
            return
        while upload := waiting_uploads().first():
            load_upload(upload)
        for study in studies_with_work() if wait else studies_with_work().filter(model_error=""):
            row = Study.objects.filter(pk=study.pk)
            try:
                if study.select_in_background:
                    select_base_turns(study)
                    row.exclude(dialogues__awaits_selection=True).update(select_in_background=False)
                flag_new_work(study)
            except ReflectError as error:
                row.update(model_error=str(error))
            else:
                row.update(model_error="")


def start_model_work_if_due() -> None:
    children[:] = [child for child in children if child.poll() is None]
    if children or not is_due():
        return
    if settings.REDIS_URL:
        enqueue("reflect_site.background.jobs.do_model_work")
    else:
        search_path = {"PYTHONPATH": os.pathsep.join(sys.path)}
        children.append(subprocess.Popen([sys.executable, "-c", CHILD_PROGRAM], env=os.environ | search_path))


def stop_model_work() -> None:
    for child in children:
        child.terminate()


def work_while_needed() -> None:
    """Stays a while after its last work, since loading the model takes longer than using it."""
    server, last_busy = os.getppid(), time.monotonic()
    if hasattr(os, "nice"):
        os.nice(10)  # Workers' pages come first.
    with suppress(KeyboardInterrupt):
        while os.getppid() == server and time.monotonic() - last_busy < IDLE_SECONDS:
            close_old_connections()
            if is_due():
                do_model_work()
                last_busy = time.monotonic()
            time.sleep(settings.SWEEP_SECONDS)
