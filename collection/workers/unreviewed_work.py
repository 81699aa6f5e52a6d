"""Stage 1 work that waits for a reviewer before it becomes a Stage 2 task."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from collection.db.locks import lock
from collection.lib.errors import ReflectError
from collection.models import Assignment, Decided, StageNumber, Task
from collection.models.tasks import SEEN
from collection.studies import audit
from collection.tasks.chaining import pass_to_stage_2, withdraw_from_stage_2
from collection.work.assignments import lock_for_decision

IS_STAGE_1_WORK = Q(task__stage=StageNumber.INFERENCES)
AWAITS_REVIEW = Q(
    IS_STAGE_1_WORK,
    ~Exists(Task.objects.filter(source=OuterRef("pk"))),
    status=Assignment.Status.COUNTED,
    visit__awaits_end=False,
)


@transaction.atomic
def release(assignment: Assignment, *, actor: User, reason: str = "") -> None:
    lock_for_decision(assignment)
    if not Assignment.objects.filter(AWAITS_REVIEW, pk=assignment.pk).exists():
        raise ReflectError("This work is no longer waiting for review.")
    Assignment.objects.filter(pk=assignment.pk).update(released=True)
    pass_to_stage_2(assignment)
    audit.record(assignment.task.study, assignment, Decided.RELEASED, actor=actor, reason=reason)


@transaction.atomic
def undo_release(assignment: Assignment, *, actor: User, reason: str = "") -> None:
    lock_for_decision(assignment)
    next_task = Task.objects.filter(source=assignment, withdrawn=False)
    if not lock(tasks=next_task).tasks:
        raise ReflectError("This work is no longer in Stage 2.")
    if next_task.filter(SEEN).exists():
        raise ReflectError("A Stage 2 worker has seen this work, so it can't be taken back.")
    Assignment.objects.filter(pk=assignment.pk).update(released=False)
    withdraw_from_stage_2([assignment.pk])
    audit.record(assignment.task.study, assignment, Decided.RELEASE_UNDONE, actor=actor, reason=reason)
