"""Taking up a paid link task again after its grace period, so that it can still be submitted and paid."""

from django.db import transaction

from collection.db.locks import lock
from collection.db.open_tasks import open_tasks
from collection.db.prepared import save
from collection.models import Assignment, Task
from collection.work.assignments import give_up, has_lost_its_pay, is_over, lock_for_decision, move
from collection.work.claims import hold_of, restart_the_clock
from collection.work.eligibility import TaskSearch
from collection.work.lapsing import has_money_to_spare
from collection.work.refusals import barred_by_roster


def has_its_place_free(assignment: Assignment) -> bool:
    """Whether its own batch still offers the task, and so has the money for it."""
    search = TaskSearch.of(assignment.visit.batch, assignment.worker)
    return (
        open_tasks(search.batch_id, search.worker_id, assignment.task.condition, search.rules)
        .filter(pk=assignment.task_id)
        .exists()
    )


def can_be_taken_up(assignment: Assignment) -> bool:
    worker, visit = assignment.worker, assignment.visit
    if worker.blocked or worker.excluded or visit.has_met_quota or visit.batch.study.archived:
        return False
    if barred_by_roster(visit.batch, worker.platform_id):
        return False
    # A withdrawn task has nothing to show, or nothing to gain from an answer.
    return not assignment.task.withdrawn and (
        has_its_place_free(assignment) or (not visit.has_ticket and has_money_to_spare(visit.batch_id))
    )


@transaction.atomic
def take_up_again(assignment: Assignment) -> None:
    """Gives a task that has lost its pay a new hold or, without a place, only its money, if there is some."""
    lock_for_decision(assignment)
    lock(tasks=Task.objects.filter(pk=assignment.task_id))
    if assignment.keeps_pay and is_over(assignment):  # The sweep hasn't reached it yet.
        restart_the_clock(assignment)
        save(assignment)
    if not (has_lost_its_pay(assignment) and can_be_taken_up(assignment)):
        return
    restart_the_clock(assignment)
    if has_its_place_free(assignment):
        if other := hold_of(assignment.worker_id):
            give_up(other)
        move(assignment, Assignment.Status.HELD)
    else:
        save(assignment)
