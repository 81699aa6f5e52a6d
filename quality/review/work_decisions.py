"""What reviewers decide on a whole task: releasing it to Stage 2, leaving it out, and taking it back in."""

from typing import TypedDict

from django.contrib.auth.models import User
from django.db import transaction

from collection.lib.errors import ReflectError
from collection.models import Assignment, Decided, Task
from collection.studies import audit
from collection.work.assignments import lock_for_decision, move
from collection.workers.exclusion import MAY_COUNT, PlaceTaken, leave_out, take_back_in
from collection.workers.unreviewed_work import AWAITS_REVIEW, release
from quality.models import Flag, Step
from quality.review.steps import add_step, update_dropping_flags

Status = Assignment.Status


class WorkState(TypedDict):
    status: str  # The status that the work has, or would have if its worker weren't excluded.
    in_stage_2: bool


LEFT_OUT = WorkState(status=Status.EXCLUDED, in_stage_2=False)


@transaction.atomic
def release_work(work: Assignment, *, actor: User, reason: str = "") -> None:
    release(work, actor=actor, reason=reason)
    add_step(work.task.study_id, work, Step.Kind.RELEASE, None)


@transaction.atomic
def drop_work(work: Assignment, *, actor: User, reason: str, flag: Flag | None = None) -> None:
    audit.require_reason(reason)
    add_work_step(work, flag)
    set_work(work, LEFT_OUT, actor=actor, reason=reason)


@transaction.atomic
def restore_work(work: Assignment, *, actor: User) -> None:
    add_work_step(work)
    take_back_in(work, actor=actor)
    update_dropping_flags(work, Step.Kind.WORK, is_out=False, actor=actor)


def add_work_step(work: Assignment, flag: Flag | None = None) -> None:
    lock_for_decision(work)
    work.refresh_from_db(fields=["left_out_with_worker"])
    if work.status not in {*MAY_COUNT, Status.EXCLUDED}:
        raise ReflectError(f"This task doesn't count as it is ({work.get_status_display().lower()}).")
    before = WorkState(
        status=Status.COUNTED if work.left_out_with_worker and work.worker.excluded else work.status,
        in_stage_2=Task.objects.filter(source=work, withdrawn=False).exists(),
    )
    add_step(work.task.study_id, work, Step.Kind.WORK, before, flag)


def set_work(work: Assignment, state: WorkState, *, actor: User, reason: str) -> None:
    lock_for_decision(work)
    is_out = state["status"] == Status.EXCLUDED
    if work.status != Status.EXCLUDED:
        if is_out:
            leave_out(work, actor=actor, reason=reason)
    elif is_out or work.worker.excluded:
        # The work is out either way. This settles whether it comes back with its worker.
        Assignment.objects.filter(pk=work.pk).update(left_out_with_worker=not is_out)
        action = Decided.LEFT_OUT if is_out else Decided.LEFT_OUT_WITH_WORKER
        audit.record(work.task.study, work, action, actor=actor, reason=reason)
    else:
        bring_back(work, state, actor=actor, reason=reason)
    update_dropping_flags(work, Step.Kind.WORK, is_out=is_out, actor=actor)


def bring_back(work: Assignment, state: WorkState, *, actor: User, reason: str) -> None:
    try:
        take_back_in(work, actor=actor)
    except PlaceTaken:
        if state["status"] != Status.SURPLUS:
            raise
        move(work, Status.SURPLUS)
        audit.record(work.task.study, work, Decided.TAKEN_BACK_AS_SURPLUS, actor=actor, reason=reason)
    if state["in_stage_2"] and Assignment.objects.filter(AWAITS_REVIEW, pk=work.pk).exists():
        release(work, actor=actor, reason=reason)
