"""Leaving work out of the data set. The text stays stored, and the worker is still owed for it."""

from collections import Counter

from django.contrib.auth.models import User
from django.db import transaction

from collection.db.locks import lock, require_lock
from collection.lib.errors import ReflectError
from collection.models import Assignment, Decided, Task, Visit, Worker
from collection.pay.decisions import lock_visit, refuse_pay
from collection.places import count_work
from collection.stages import STAGES, note_data_set_changed
from collection.studies import audit
from collection.work.assignments import (
    count_again,
    lock_for_decision,
    refill_after_commit,
    refill_places,
    surplus_with_a_place,
    withhold_places,
)

MAY_COUNT = [Assignment.Status.COUNTED, Assignment.Status.SURPLUS]


class PlaceTaken(ReflectError):
    """Work that was left out can't count again, because its task has no place for it."""


@transaction.atomic
def leave_out(assignment: Assignment, *, actor: User | None, reason: str) -> None:
    """Leaves the work out and reopens its place. Verdicts follow by themselves."""
    audit.require_reason(reason)
    lock_for_decision(assignment)
    if assignment.status not in MAY_COUNT:
        raise ReflectError("This work doesn't count as it is.")
    leave_out_together(assignment.worker, [assignment.pk], actor=actor, reason=reason)
    assignment.status, assignment.left_out_with_worker = Assignment.Status.EXCLUDED, False
    note_data_set_changed(assignment.task.study_id)


def leave_out_together(
    worker: Worker, ids: list[int], *, actor: User | None, reason: str, with_worker: bool = False
) -> None:
    """Leaves out one worker's assignments, in a fixed number of queries."""
    require_lock(study=worker.study_id, worker=worker.pk)
    rows = Assignment.objects.filter(pk__in=ids, status__in=MAY_COUNT)
    work = list(rows.only("status", "task"))
    counted = {each.task_id: each.pk for each in work if each.status == Assignment.Status.COUNTED}
    tasks = lock(tasks=Task.objects.filter(pk__in=counted)).tasks
    rows.update(status=Assignment.Status.EXCLUDED, left_out_with_worker=with_worker, awaits_sweep=True)
    count_work(Counter(dict.fromkeys(counted, -1)))
    for stage in {task.stage for task in tasks}:
        STAGES[stage].stopped_counting([counted[task.pk] for task in tasks if task.stage == stage])
    if withhold_places(list(counted), was_paid=True):
        refill_after_commit(worker.study_id)
    subjects: list[tuple[Assignment, audit.Details]] = [(each, {}) for each in work]
    audit.record_all(worker.study, subjects, Decided.LEFT_OUT, actor=actor, reason=reason)


@transaction.atomic
def take_back_in(assignment: Assignment, *, actor: User | None) -> None:
    count_left_out_work(assignment, actor=actor)
    note_data_set_changed(assignment.task.study_id)


@transaction.atomic
def count_left_out_work(assignment: Assignment, *, actor: User | None) -> None:
    lock_for_decision(assignment)
    if assignment.status != Assignment.Status.EXCLUDED:
        raise ReflectError("This work isn't left out.")
    if assignment.worker.excluded:
        raise ReflectError("All of this worker's work is excluded.")
    if assignment.visit.state == Visit.State.RETURNED:
        raise ReflectError("The participant withdrew this work by returning it.")
    assignment.left_out_with_worker = False
    if not count_again(assignment):
        raise PlaceTaken("Another worker has taken its place, so the decision can't be undone.")
    audit.record(assignment.task.study, assignment, Decided.TAKEN_BACK, actor=actor)


def reopen_withheld_places() -> None:
    """Refills the places that a crash, a race or a lack of money has left waiting."""
    withheld = Task.objects.filter(withheld__gt=0).values_list("study", flat=True).distinct()
    for study_id in {*withheld, *surplus_with_a_place().values_list("task__study", flat=True)}:
        refill_places(study_id)


@transaction.atomic
def leave_out_visit(visit: Visit, *, actor: User | None, reason: str) -> None:
    lock_visit(visit)
    counted = visit.assignments.filter(status__in=MAY_COUNT).order_by("task")
    if not counted:
        raise ReflectError("None of this visit's work counts, so there is nothing to leave out.")
    audit.require_reason(reason)
    leave_out_together(visit.worker, [each.pk for each in counted], actor=actor, reason=reason)
    note_data_set_changed(visit.batch.study_id)
    Visit.objects.filter(pk=visit.pk).exclude(state=Visit.State.SUBMITTED).update(attention_code="")


@transaction.atomic
def reject(
    visit: Visit, *, actor: User | None, feedback: str, category: str = "", also_leave_out: bool
) -> None:
    """Refuses pay and, if asked, leaves the work out too. The two are separate decisions."""
    refuse_pay(visit, actor=actor, feedback=feedback, category=category)
    if also_leave_out and visit.assignments.filter(status=Assignment.Status.COUNTED):
        leave_out_visit(visit, actor=actor, reason=feedback)
