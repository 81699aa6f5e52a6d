"""Row locks, which last until the transaction ends. They are taken in one order: study, workers, tasks.

A researcher's action and a platform's job lock the study first, so that they take turns. A worker's request
never locks the study: it locks its worker, and then the task that it changes.
"""

from typing import NamedTuple

from django.db.models import QuerySet

from collection.db.prepared import prepared
from collection.models import Study, Task, Worker


class Locked(NamedTuple):
    """The locked rows as they are now."""

    studies: list[Study]
    workers: list[Worker]
    tasks: list[Task]


@prepared
def locked_worker(pk: int) -> QuerySet[Worker]:
    return Worker.objects.select_for_update(no_key=True).filter(pk=pk)


def lock(
    *,
    study: int | None = None,
    workers: int | QuerySet[Worker] | None = None,
    tasks: QuerySet[Task] | None = None,
) -> Locked:
    """Call it at the start of a transaction, with all that is known to need a lock."""
    locked = Locked([], [], [])
    if study is not None:
        locked.studies.append(Study.objects.select_for_update(no_key=True).get(pk=study))
    if isinstance(workers, int):
        locked.workers.extend(locked_worker(workers))
    elif workers is not None:
        locked.workers.extend(workers.select_for_update(no_key=True, of=["self"]).order_by("pk"))
    if tasks is not None:
        # This stronger lock also holds up a new assignment, so a task that is unseen stays so.
        locked.tasks.extend(tasks.select_for_update(of=["self"]).order_by("pk"))
    return locked


def lock_study(study_id: int) -> Study:
    return lock(study=study_id).studies[0]


def lock_worker(worker_id: int) -> Worker:
    return lock(workers=worker_id).workers[0]


def lock_all_workers(study_id: int) -> Study:
    """Locks the study too, and holds up every submission in it."""
    return lock(study=study_id, workers=Worker.objects.filter(study=study_id)).studies[0]
