"""Decisions on a worker as a whole. None of them changes what the worker is owed."""

from contextlib import suppress

from django.contrib.auth.models import User
from django.db import transaction

from collection.db.locks import lock
from collection.db.process_locks import exclusive, require_exclusive
from collection.db.steps import in_steps
from collection.lib.errors import ReflectError
from collection.lib.text import storable
from collection.models import Assignment, Decided, Worker
from collection.stages import note_data_set_changed
from collection.studies import audit
from collection.workers.exclusion import count_left_out_work, leave_out_together

Status = Assignment.Status
TASKS_LEFT_OUT_IN_A_STEP, TASKS_TAKEN_BACK_IN_A_STEP = 200, 20
WITH_THE_WORKER = "The worker's work was excluded."


def require_unerased(worker: Worker) -> None:
    if worker.erased_at:
        raise ReflectError("This worker has been erased.")


def decide(worker: Worker, action: Decided, actor: User | None, reason: str = "", **changes: object) -> None:
    [locked] = lock(study=worker.study_id, workers=worker.pk).workers
    require_unerased(locked)
    Worker.objects.filter(pk=worker.pk).update(**changes)
    worker.refresh_from_db()
    audit.record(worker.study, worker, action, actor=actor, reason=storable(reason))


@transaction.atomic
def block(worker: Worker, *, actor: User | None, reason: str) -> None:
    """Gives the worker no new task. They can finish the one that they hold."""
    audit.require_reason(reason)
    decide(worker, Decided.BLOCKED, actor, reason, blocked=True)


@transaction.atomic
def unblock(worker: Worker, *, actor: User | None, reason: str = "") -> None:
    decide(worker, Decided.UNBLOCKED, actor, reason, blocked=False)


def exclude(worker: Worker, *, actor: User | None, reason: str) -> None:
    """Leaves out all their work, and gives them no new task. A block is a decision of its own."""
    audit.require_reason(reason)
    change_standing(worker, Decided.EXCLUDED, actor, reason, excluded=True)


def include(worker: Worker, *, actor: User | None, reason: str = "") -> int:
    """Undoes an exclusion where the places are still free. Returns how many tasks stay left out."""
    change_standing(worker, Decided.EXCLUSION_UNDONE, actor, reason, excluded=False)
    return worker.assignments.filter(status=Status.EXCLUDED).count()


def decision_lock(worker: Worker) -> str:
    """Names the lock by which the sweep tells a decision's running steps from steps that broke off."""
    return f"worker-decisions-{worker.study_id}"


def change_standing(
    worker: Worker, action: Decided, actor: User | None, reason: str, *, excluded: bool
) -> None:
    with exclusive(decision_lock(worker), wait=True):
        with transaction.atomic():
            decide(worker, action, actor, reason, excluded=excluded, decision_under_way=True)
        follow_standing(worker, actor)
        end_decision(worker)


def follow_standing(worker: Worker, actor: User | None) -> None:
    """Leaves the worker's tasks out, or takes them back in, in steps. After a crash the sweep goes on."""
    require_exclusive(decision_lock(worker))
    if worker.excluded:
        ids = worker.assignments.filter(status=Status.COUNTED).order_by("task").values_list("pk", flat=True)
        for some in in_steps(list(ids), TASKS_LEFT_OUT_IN_A_STEP):
            with transaction.atomic():
                lock(study=worker.study_id, workers=worker.pk)
                leave_out_together(worker, some, actor=actor, reason=WITH_THE_WORKER, with_worker=True)
    else:
        left_out = worker.assignments.filter(status=Status.EXCLUDED, left_out_with_worker=True)
        for work in in_steps(list(left_out.order_by("task")), TASKS_TAKEN_BACK_IN_A_STEP):
            for assignment in work:
                with suppress(ReflectError):
                    count_left_out_work(assignment, actor=actor)
    note_data_set_changed(worker.study_id)


def end_decision(worker: Worker) -> None:
    Worker.objects.filter(pk=worker.pk).update(decision_under_way=False)
    worker.decision_under_way = False
