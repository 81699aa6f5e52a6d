"""Leaving work out of the data set. The text stays stored, and the worker is still owed for it."""

from django.contrib.auth.models import User
from django.db import transaction

from collection import decisions
from collection.assignments import lock_assignment, move, try_to_count
from collection.errors import ReflectError
from collection.models import Assignment, Task
from collection.pay.budget import reserve


@transaction.atomic
def leave_out(assignment: Assignment, *, actor: User, reason: str) -> None:
    """Reopens the work's place. Verdicts follow by themselves."""
    decisions.require_reason(reason)
    lock_assignment(assignment)
    if assignment.status != Assignment.Status.COUNTED:
        raise ReflectError("This work doesn't count as it is.")
    move(assignment, Assignment.Status.EXCLUDED)
    decisions.record(assignment.task.study, assignment, "Left out", actor=actor, reason=reason)
    # A platform's job pays for the extra place when it publishes it. A link has no such step.
    batch = Task.objects.get(pk=assignment.task_id).batch
    if batch and not batch.on_platform and not reserve(batch, batch.committed_cents + batch.reward_cents):
        Task.objects.filter(pk=assignment.task_id).update(batch=None)


@transaction.atomic
def take_back_in(assignment: Assignment, *, actor: User) -> None:
    lock_assignment(assignment)
    if assignment.status != Assignment.Status.EXCLUDED:
        raise ReflectError("This work isn't left out.")
    if assignment.worker.excluded:
        raise ReflectError("All of this worker's work is excluded.")
    if not try_to_count(assignment):
        raise ReflectError("Another worker has taken its place, so the decision can't be undone.")
    decisions.record(assignment.task.study, assignment, "Taken back in", actor=actor)
