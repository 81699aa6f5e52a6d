"""Leaving work out of the data set. The text stays stored, and the worker is still owed for it."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F

from collection.db.locks import lock
from collection.lib.errors import ReflectError
from collection.models import Assignment, Batch, Task, Visit
from collection.pay.budget import link_cost_cents, reserve
from collection.pay.decisions import lock_visit, refuse_pay
from collection.studies import audit
from collection.work.assignments import lock_for_decision, move


@transaction.atomic
def leave_out(assignment: Assignment, *, actor: User | None, reason: str, with_worker: bool = False) -> None:
    """Reopens the work's place. Verdicts follow by themselves."""
    audit.require_reason(reason)
    lock_for_decision(assignment)
    if assignment.status != Assignment.Status.COUNTED:
        raise ReflectError("This work doesn't count as it is.")
    assignment.left_out_with_worker = with_worker
    move(assignment, Assignment.Status.EXCLUDED)
    audit.record(assignment.task.study, assignment, "Left out", actor=actor, reason=reason)
    # A platform's job pays for the extra place when it publishes it. A link has no such step.
    batch = Task.objects.get(pk=assignment.task_id).batch
    if batch and not batch.on_platform and not reserve(batch, link_cost_cents(batch)):
        task = Task.objects.filter(pk=assignment.task_id)
        task.update(free_places=F("free_places") - 1, withheld=F("withheld") + 1)


@transaction.atomic
def take_back_in(assignment: Assignment, *, actor: User) -> None:
    lock_for_decision(assignment)
    if assignment.status != Assignment.Status.EXCLUDED:
        raise ReflectError("This work isn't left out.")
    if assignment.worker.excluded:
        raise ReflectError("All of this worker's work is excluded.")
    Task.objects.filter(pk=assignment.task_id, withheld__gt=0).update(
        free_places=F("free_places") + 1, withheld=F("withheld") - 1
    )
    if not move(assignment, Assignment.Status.COUNTED):
        raise ReflectError("Another worker has taken its place, so the decision can't be undone.")
    audit.record(assignment.task.study, assignment, "Taken back in", actor=actor)


def reopen_withheld_places() -> None:
    """Offers the places of link batches whose study's budget now covers them."""
    for batch in Batch.objects.filter(pk__in=Task.objects.filter(withheld__gt=0).values("batch")):
        with transaction.atomic():
            withheld = batch.tasks.filter(withheld__gt=0)
            lock(study=batch.study_id, tasks=withheld)
            if reserve(batch, link_cost_cents(batch, with_withheld=True)):
                withheld.update(free_places=F("free_places") + F("withheld"), withheld=0)


@transaction.atomic
def leave_out_visit(visit: Visit, *, actor: User, reason: str) -> None:
    lock_visit(visit)
    counted = visit.assignments.filter(status=Assignment.Status.COUNTED).order_by("task")
    if not counted:
        raise ReflectError("None of this visit's work counts, so there is nothing to leave out.")
    for assignment in counted:
        leave_out(assignment, actor=actor, reason=reason)
    Visit.objects.filter(pk=visit.pk).exclude(state=Visit.State.SUBMITTED).update(attention_code="")


@transaction.atomic
def reject(visit: Visit, *, actor: User, feedback: str, category: str = "", also_leave_out: bool) -> None:
    """Refusing pay and leaving work out are separate acts, which a researcher may take together."""
    refuse_pay(visit, actor=actor, feedback=feedback, category=category)
    if also_leave_out and visit.assignments.filter(status=Assignment.Status.COUNTED):
        leave_out_visit(visit, actor=actor, reason=feedback)
