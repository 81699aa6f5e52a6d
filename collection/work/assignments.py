"""An assignment's life after the claim, and the task counters that follow it, under the worker's lock."""

from datetime import datetime

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from collection.db.locks import lock_study, lock_worker
from collection.db.prepared import save
from collection.db.queries import (
    ASSIGNMENT_STATE,
    VISIT_PROGRESS,
    add_task_done,
    overdue_holds,
    progress_of,
    shift_places,
    state_of,
)
from collection.models import Assignment, Visit
from collection.stages import STAGES
from collection.stages.base import TaskForm

Status = Assignment.Status


def lock_progress(visit: Visit) -> None:
    visit.worker = lock_worker(visit.worker_id)
    vars(visit).update(zip(VISIT_PROGRESS, progress_of(visit.pk)[0], strict=True))


def lock_assignment(assignment: Assignment) -> None:
    """Also brings its visit's progress up to date."""
    assignment.worker = assignment.visit.worker = lock_worker(assignment.worker_id)
    [values] = state_of(assignment.pk)
    vars(assignment).update(zip(ASSIGNMENT_STATE, values[: len(ASSIGNMENT_STATE)], strict=True))
    vars(assignment.visit).update(zip(VISIT_PROGRESS, values[len(ASSIGNMENT_STATE) :], strict=True))


def lock_for_decision(assignment: Assignment) -> None:
    """For a researcher's action, which may move money and tasks as well."""
    lock_study(assignment.task.study_id)
    lock_assignment(assignment)


def takes_a_place(assignment: Assignment, status: str) -> bool:
    reserved = status in {Status.HELD, Status.PENDING} and not assignment.placed_by_platform
    return reserved or status == Status.COUNTED


def move(assignment: Assignment, status: str) -> bool:
    """Saves the assignment with a new status.

    Returns False if that needs a place and none is free, or would count its worker twice on the task.
    """
    places_taken = takes_a_place(assignment, status) - takes_a_place(assignment, assignment.status)
    newly_counted = (status == Status.COUNTED) - (assignment.status == Status.COUNTED)
    ids = (assignment.task_id, assignment.worker_id, assignment.first_task_id)
    if not shift_places(*ids, places_taken=places_taken, newly_counted=newly_counted):
        return False
    assignment.status = status
    assignment.awaits_sweep = assignment.submitted_at is not None
    save(assignment)
    if newly_counted:
        STAGES[assignment.task.stage].count_changed(assignment)
    return True


def count_or_keep_as_surplus(assignment: Assignment) -> None:
    if assignment.worker.excluded:
        assignment.left_out_with_worker = True
        move(assignment, Status.EXCLUDED)
    elif not move(assignment, Status.COUNTED):
        move(assignment, Status.SURPLUS)


def submit(assignment: Assignment, form: TaskForm) -> bool:
    """Stores a valid form, however late. Returns False if the task was submitted or returned before.

    The caller has locked the assignment.
    """
    if not assignment.is_open or assignment.worker.erased_at:
        return False
    form.store(assignment)
    assignment.submitted_at, assignment.draft = timezone.now(), {}
    assignment.comment, assignment.largest_paste = form.cleaned_data["comment"], form.cleaned_data["pasted"]
    spent = min(assignment.submitted_at, assignment.expires_at) - assignment.started_at
    assignment.seconds = max(0, round(spent.total_seconds()))
    assignment.awaits_flags = settings.FLAGS and STAGES[assignment.task.stage].is_flagged
    if assignment.visit.state in {Visit.State.ABANDONED, Visit.State.REJECTED}:
        Visit.objects.filter(pk=assignment.visit_id).update(attention_code=Visit.Attention.LATE_WORK)
    if assignment.visit.is_verified:
        count_or_keep_as_surplus(assignment)
    elif assignment.visit.state == Visit.State.UNCONFIRMED or not move(assignment, Status.PENDING):
        move(assignment, Status.VOID)  # Like pending work, it counts if the platform confirms it later.
    assignment.visit.tasks_done += add_task_done(assignment.visit_id)
    return True


@transaction.atomic
def save_draft(assignment: Assignment, form: TaskForm) -> None:
    lock_assignment(assignment)
    if not (assignment.submitted_at or assignment.worker.erased_at):
        assignment.draft = form.typed()
        save(assignment, ("draft",))


@transaction.atomic
def return_task(assignment: Assignment) -> None:
    lock_assignment(assignment)
    if not assignment.submitted_at:
        move(assignment, Status.RETURNED)


def expire_holds() -> int:
    now = timezone.now()
    return sum(expire_hold(pk, worker_id, due_by=now) for pk, worker_id in overdue_holds(now))


@transaction.atomic
def expire_hold(pk: int, worker_id: int, *, due_by: datetime | None = None) -> bool:
    lock_worker(worker_id)
    hold = Assignment.objects.filter(pk=pk, status=Status.HELD).first()
    if hold is None or (due_by and hold.expires_at > due_by):
        return False
    return move(hold, Status.EXPIRED)
