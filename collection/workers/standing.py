"""Decisions on a worker as a whole. None of them changes what the worker is owed."""

from contextlib import suppress

from django.contrib.auth.models import User
from django.db import transaction

from collection.db.locks import lock
from collection.lib.errors import ReflectError
from collection.models import Assignment, Worker
from collection.studies import audit
from collection.workers.exclusion import leave_out, take_back_in

Status = Assignment.Status


def decide(worker: Worker, action: str, actor: User, reason: str = "", **changes: object) -> None:
    [locked] = lock(study=worker.study_id, workers=worker.pk).workers
    if locked.erased_at and "erased_at" not in changes:
        raise ReflectError("This worker has been erased.")
    Worker.objects.filter(pk=worker.pk).update(**changes)
    worker.refresh_from_db()
    audit.record(worker.study, worker, action, actor=actor, reason=reason)


@transaction.atomic
def block(worker: Worker, *, actor: User, reason: str) -> None:
    """They get no new task, and can finish the one that they hold."""
    audit.require_reason(reason)
    decide(worker, "Blocked", actor, reason, blocked=True)


@transaction.atomic
def unblock(worker: Worker, *, actor: User) -> None:
    if worker.excluded:
        raise ReflectError("Their work is excluded, so new work would not count. Take it back in first.")
    decide(worker, "Unblocked", actor, blocked=False)


@transaction.atomic
def exclude(worker: Worker, *, actor: User, reason: str) -> None:
    audit.require_reason(reason)
    decide(worker, "Excluded", actor, reason, blocked=True, excluded=True)
    leave_out_all(worker, actor)


def leave_out_all(worker: Worker, actor: User) -> None:
    for assignment in worker.assignments.filter(status=Status.COUNTED).order_by("task"):
        leave_out(assignment, actor=actor, reason="The worker's work was excluded.", with_worker=True)


@transaction.atomic
def include(worker: Worker, *, actor: User) -> int:
    """Undoes an exclusion where the places are still free. Returns how many tasks stay left out."""
    decide(worker, "Exclusion undone", actor, blocked=False, excluded=False)
    left_out = worker.assignments.filter(status=Status.EXCLUDED)
    for assignment in left_out.filter(left_out_with_worker=True).order_by("task"):
        with suppress(ReflectError):
            take_back_in(assignment, actor=actor)
    return left_out.count()
