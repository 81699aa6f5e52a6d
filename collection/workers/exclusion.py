"""Leaving work out of the data set. The text stays stored, and the worker is still owed for it."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Sum

from collection.lib.errors import ReflectError
from collection.models import Assignment, Batch, Task
from collection.pay.budget import OVER_BUDGET, assignments_owed, reserve
from collection.stages import STAGES
from collection.studies import audit
from collection.work.assignments import lock_assignment, move


@transaction.atomic
def leave_out(assignment: Assignment, *, actor: User | None, reason: str) -> None:
    """Reopens the work's place. Verdicts follow by themselves."""
    audit.require_reason(reason)
    lock_assignment(assignment)
    if assignment.status != Assignment.Status.COUNTED:
        raise ReflectError("This work doesn't count as it is.")
    move(assignment, Assignment.Status.EXCLUDED)
    audit.record(assignment.task.study, assignment, "Left out", actor=actor, reason=reason)
    # A platform's job pays for the extra place when it publishes it. A link has no such step.
    batch = Task.objects.get(pk=assignment.task_id).batch
    if batch and not batch.on_platform and not reserve(batch, link_cost_cents(batch)):
        task = Task.objects.filter(pk=assignment.task_id)
        task.update(free_places=F("free_places") - 1, withheld=F("withheld") + 1)
        Batch.objects.filter(pk=batch.pk).update(warning=OVER_BUDGET)


@transaction.atomic
def take_back_in(assignment: Assignment, *, actor: User) -> None:
    lock_assignment(assignment)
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


def link_cost_cents(batch: Batch, *, with_withheld: bool = False) -> int:
    """What a link batch owes, and would owe if all that it offers were done."""
    places = F("free_places") + F("withheld") if with_withheld else F("free_places")
    offered = batch.tasks.aggregate(places=Sum(places, default=0))["places"]
    to_come = batch.room * STAGES[batch.stage].places(batch.study)
    return int(assignments_owed(batch) + offered + to_come) * batch.reward_cents


def reopen_withheld_places() -> None:
    """For link batches whose study's budget now has room."""
    for batch in Batch.objects.filter(channel="link", warning=OVER_BUDGET):
        with transaction.atomic():
            withheld = batch.tasks.filter(withheld__gt=0)
            if not withheld.exists() or reserve(batch, link_cost_cents(batch, with_withheld=True)):
                withheld.update(free_places=F("free_places") + F("withheld"), withheld=0)
                Batch.objects.filter(pk=batch.pk).update(warning="")
