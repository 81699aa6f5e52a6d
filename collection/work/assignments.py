"""An assignment's life after the claim, and the task counters that follow it.

Every change happens under the worker's lock and then the task's, always in that order.
"""

from datetime import datetime

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, QuerySet
from django.utils import timezone

from collection.db.prepared import Update, prepared, prepared_update, save
from collection.models import Assignment, Task, Visit, Worker
from collection.stages import STAGES
from collection.stages.base import TaskForm

Status = Assignment.Status
CHANGING = ["status", "submitted_at", "expires_at", "draft", "awaits_flags", "has_open_flags"]
PROGRESS = ["tasks_done", "finished_at", "state"]


@prepared
def locked_worker(pk: int) -> QuerySet[Worker]:
    return Worker.objects.select_for_update(no_key=True).filter(pk=pk)


def lock_worker(worker_id: int) -> Worker:
    return locked_worker(worker_id)[0]


def lock_all_workers(study_id: int) -> None:
    """Holds up every submission in the study until the transaction ends."""
    list(Worker.objects.filter(study=study_id).select_for_update(no_key=True).order_by("pk"))


@prepared
def progress_of(visit_id: int) -> QuerySet[Visit, tuple[object, ...]]:
    return Visit.objects.filter(pk=visit_id).values_list(*PROGRESS)


def lock_progress(visit: Visit) -> None:
    visit.worker = lock_worker(visit.worker_id)
    vars(visit).update(zip(PROGRESS, progress_of(visit.pk)[0], strict=True))


@prepared
def state_of(assignment_id: int) -> QuerySet[Assignment, tuple[object, ...]]:
    visit_fields = [f"visit__{name}" for name in PROGRESS]
    return Assignment.objects.filter(pk=assignment_id).values_list(*CHANGING, *visit_fields)


def lock_assignment(assignment: Assignment) -> None:
    """Also brings its visit's progress up to date."""
    assignment.worker = assignment.visit.worker = lock_worker(assignment.worker_id)
    [values] = state_of(assignment.pk)
    vars(assignment).update(zip(CHANGING, values[: len(CHANGING)], strict=True))
    vars(assignment.visit).update(zip(PROGRESS, values[len(CHANGING) :], strict=True))


def takes_a_place(assignment: Assignment, status: str) -> bool:
    reserved = status in {Status.HELD, Status.PENDING} and not assignment.placed_by_platform
    return reserved or status == Status.COUNTED


@prepared_update
def shift_places(
    task_id: int, worker_id: int, first_task_id: int, *, places_taken: int, newly_counted: int
) -> Update:
    task = Task.objects.filter(pk=task_id, free_places__gte=places_taken)
    if newly_counted > 0:
        counts = Assignment.objects.filter(worker=worker_id, first_task=first_task_id, status=Status.COUNTED)
        task = task.filter(~Exists(counts))
    return task, {"free_places": F("free_places") - places_taken, "counted": F("counted") + newly_counted}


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
        move(assignment, Status.EXCLUDED)
    elif not move(assignment, Status.COUNTED):
        move(assignment, Status.SURPLUS)


@prepared_update
def add_task_done(visit_id: int) -> Update:
    return Visit.objects.filter(pk=visit_id), {"tasks_done": F("tasks_done") + 1}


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
    assignment.awaits_flags = settings.FLAGS and not assignment.visit.batch.is_for_ratings
    if assignment.visit.state in {Visit.State.ABANDONED, Visit.State.REJECTED}:
        note = "Work came in after the submission had ended unpaid. Pay for it, or leave it out."
        Visit.objects.filter(pk=assignment.visit_id).update(attention=note)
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


@prepared
def overdue_holds(now: datetime) -> QuerySet[Assignment, tuple[int, int]]:
    return Assignment.objects.filter(status=Status.HELD, expires_at__lte=now).values_list("pk", "worker")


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
