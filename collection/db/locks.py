"""Row locks, which last until the transaction ends. They are taken in one order: study, workers, tasks.

A researcher's action and a platform's job lock the study first, so that they take turns. A worker's request
locks its worker, and then the task that it changes. It locks the study only `unless_held_up`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db import OperationalError, transaction
from django.db.models import QuerySet

from collection.db.prepared import prepared
from collection.models import Study, Task, Worker

WORKERS_WAIT_MILLISECONDS = 100
LOCK_NOT_AVAILABLE = "55P03"


class Locked(NamedTuple):
    """The locked rows as they are now."""

    studies: list[Study]
    workers: list[Worker]
    tasks: list[Task]


@dataclass(frozen=True)
class LockNote:
    """Says which rows a transaction has locked.

    It waits among the commit callbacks, which Django drops just when the database drops the locks: at the
    end of the transaction, or on a rollback to an earlier savepoint.
    """

    study: int | None
    workers: set[int]

    def __call__(self) -> None:
        pass


@prepared
def locked_worker(pk: int) -> QuerySet[Worker]:
    return Worker.objects.select_for_update(no_key=True).filter(pk=pk)


def lock(
    *,
    study: int | None = None,
    workers: int | QuerySet[Worker] | None = None,
    tasks: QuerySet[Task, Any] | None = None,
) -> Locked:
    """Locks the rows, in the fixed order. One call for all that a transaction needs keeps to that order."""
    if not transaction.get_connection().in_atomic_block:
        raise RuntimeError("A row lock needs a transaction.")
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
    transaction.on_commit(LockNote(study, {each.pk for each in locked.workers}))
    return locked


def require_lock(*, study: int | None = None, worker: int | None = None) -> None:
    """Raises unless this transaction has locked the rows. It makes no query."""
    waiting = transaction.get_connection().run_on_commit
    for _savepoints, note, *_ in reversed(waiting):
        if isinstance(note, LockNote):
            study, worker = None if study == note.study else study, None if worker in note.workers else worker
            if study is None and worker is None:
                return
    raise RuntimeError(f"{f'Study {study}' if study else f'Worker {worker}'} must be locked first.")


def lock_study(study_id: int) -> Study:
    return lock(study=study_id).studies[0]


@contextmanager
def unless_held_up() -> Iterator[None]:
    """Opens a transaction that is dropped if it must wait for a lock. The sweep does its work later."""
    connection = transaction.get_connection()
    try:
        with transaction.atomic():
            if connection.vendor == "postgresql":  # SQLite has no row locks.
                connection.cursor().execute(f"SET LOCAL lock_timeout = {WORKERS_WAIT_MILLISECONDS}")
            yield
    except OperationalError as error:
        if getattr(error.__cause__, "sqlstate", "") != LOCK_NOT_AVAILABLE:
            raise


def lock_worker(worker_id: int) -> Worker:
    return lock(workers=worker_id).workers[0]


def lock_all_workers(study_id: int) -> Study:
    """Locks the study and its workers, which holds up every submission in it."""
    return lock(study=study_id, workers=Worker.objects.filter(study=study_id)).studies[0]
