"""Stage 1 work that a study holds for review before it becomes a Stage 2 task."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Q

from collection import decisions
from collection.assignments import lock_assignment, move
from collection.errors import ReflectError
from collection.models import Assignment, Batch, StageNumber, Task
from collection.stages.inferences import pass_to_stage_2
from collection.studies import lock_study

AWAITS_REVIEW = Q(task__stage=StageNumber.INFERENCES, status=Assignment.Status.COUNTED, next_task=None)


def lock_waiting(assignment: Assignment) -> None:
    lock_assignment(assignment)
    if not Assignment.objects.filter(AWAITS_REVIEW, pk=assignment.pk).exists():
        raise ReflectError("This work is no longer waiting for review.")


@transaction.atomic
def release(assignment: Assignment, *, actor: User, reason: str = "") -> None:
    lock_waiting(assignment)
    pass_to_stage_2(assignment)
    decisions.record(assignment.task.study, assignment, "Released to Stage 2", actor=actor, reason=reason)


@transaction.atomic
def leave_out(assignment: Assignment, *, actor: User, reason: str) -> None:
    """Reopens the task for another worker. The text stays stored, and the worker is still owed for it."""
    decisions.require_reason(reason)
    lock_waiting(assignment)
    move(assignment, Assignment.Status.EXCLUDED)
    decisions.record(assignment.task.study, assignment, "Left out", actor=actor, reason=reason)


@transaction.atomic
def undo_review(assignment: Assignment, *, actor: User) -> None:
    lock_assignment(assignment)
    if assignment.status != Assignment.Status.EXCLUDED:
        withdraw_next_task(assignment)
    elif not move(assignment, Assignment.Status.COUNTED):
        raise ReflectError("Another worker has taken this dialogue, so the decision can't be undone.")
    decisions.record(assignment.task.study, assignment, "Undone", actor=actor)


def withdraw_next_task(assignment: Assignment) -> None:
    lock_study(assignment.task.study_id)
    task = Task.objects.select_for_update().filter(source=assignment).first()
    if task is None:
        raise ReflectError("There is no decision to undo.")
    if task.assignments.exists():
        raise ReflectError("A Stage 2 worker has seen this work, so it can't be taken back.")
    Batch.objects.filter(pk=task.batch_id or 0).update(room=F("room") + 1)
    task.delete()
