"""An assignment's life after the claim, and the task counters that follow it.

Every change happens under the worker's lock and then the task's, always in that order.
"""

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from collection.models import Assignment, Task, Visit, Worker
from collection.stages import STAGES
from collection.stages.base import TaskForm

Status = Assignment.Status


def lock_worker(worker_id: int) -> Worker:
    return Worker.objects.select_for_update(no_key=True).get(pk=worker_id)


def lock_assignment(assignment: Assignment) -> None:
    worker = lock_worker(assignment.worker_id)
    changing = ["status", "submitted_at", "expires_at", "draft", "awaits_flags", "has_open_flags"]
    assignment.refresh_from_db(fields=changing)
    assignment.worker = worker


def takes_a_place(assignment: Assignment, status: str) -> bool:
    reserved = status in {Status.HELD, Status.PENDING} and not assignment.placed_by_platform
    return reserved or status == Status.COUNTED


def move(assignment: Assignment, status: str) -> bool:
    """Saves the assignment with a new status. Returns False if that needs a place and none is free."""
    places_taken = takes_a_place(assignment, status) - takes_a_place(assignment, assignment.status)
    newly_counted = (status == Status.COUNTED) - (assignment.status == Status.COUNTED)
    task = Task.objects.filter(pk=assignment.task_id, free_places__gte=places_taken)
    if not task.update(free_places=F("free_places") - places_taken, counted=F("counted") + newly_counted):
        return False
    assignment.status = status
    assignment.awaits_sweep = assignment.submitted_at is not None
    assignment.save()
    if newly_counted:
        STAGES[assignment.task.stage].count_changed(assignment)
    return True


def count_or_keep_as_surplus(assignment: Assignment) -> None:
    if assignment.worker.excluded:
        move(assignment, Status.EXCLUDED)
    elif not try_to_count(assignment):
        move(assignment, Status.SURPLUS)


def try_to_count(assignment: Assignment) -> bool:
    """Counts the work, unless its place was refilled or its worker counts on the task already."""
    others = Assignment.objects.filter(worker=assignment.worker_id, first_task=assignment.first_task_id)
    return not others.filter(status=Status.COUNTED).exists() and move(assignment, Status.COUNTED)


@transaction.atomic
def submit(assignment: Assignment, form: TaskForm) -> bool:
    """Stores a valid form, however late. Returns False if the task was submitted or returned before."""
    lock_assignment(assignment)
    if not assignment.is_open or assignment.worker.erased_at:
        return False
    form.store(assignment)
    assignment.submitted_at, assignment.draft = timezone.now(), {}
    assignment.comment, assignment.largest_paste = form.cleaned_data["comment"], form.cleaned_data["pasted"]
    spent = min(assignment.submitted_at, assignment.expires_at) - assignment.started_at
    assignment.seconds, assignment.awaits_flags = (
        max(0, round(spent.total_seconds())),
        settings.FLAGS and not assignment.visit.batch.is_for_ratings,
    )
    if assignment.visit.batch.on_platform:
        assignment.visit.refresh_from_db(fields=["state"])
    if assignment.visit.state in {Visit.State.ABANDONED, Visit.State.REJECTED}:
        note = "Work came in after the submission had ended unpaid. Pay for it, or leave it out."
        Visit.objects.filter(pk=assignment.visit_id).update(attention=note)
    if assignment.visit.is_verified:
        count_or_keep_as_surplus(assignment)
    elif assignment.visit.state == Visit.State.UNCONFIRMED or not move(assignment, Status.PENDING):
        move(assignment, Status.VOID)  # Like pending work, it counts if the platform confirms it later.
    Visit.objects.filter(pk=assignment.visit_id).update(tasks_done=F("tasks_done") + 1)
    return True


@transaction.atomic
def save_draft(assignment: Assignment, form: TaskForm) -> None:
    if not lock_worker(assignment.worker_id).erased_at:
        Assignment.objects.filter(pk=assignment.pk, submitted_at=None).update(draft=form.typed())


@transaction.atomic
def return_task(assignment: Assignment) -> None:
    lock_assignment(assignment)
    if not assignment.submitted_at:
        move(assignment, Status.RETURNED)


def overdue_holds() -> QuerySet[Assignment]:
    return Assignment.objects.filter(status=Status.HELD, expires_at__lte=timezone.now())


def expire_holds() -> int:
    expired = 0
    for pk, worker_id in list(overdue_holds().values_list("pk", "worker")):
        with transaction.atomic():
            lock_worker(worker_id)
            if assignment := overdue_holds().filter(pk=pk).first():
                expired += move(assignment, Status.EXPIRED)
    return expired
