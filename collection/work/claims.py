"""Giving a worker a place on a task."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from collection.db.locks import require_lock
from collection.db.prepared import first, save
from collection.db.queries import earlier_hold, holds_of
from collection.models import Assignment, Task, Visit, Worker
from collection.pay.budget import pays_by_the_task
from collection.stages import STAGES
from collection.stages.base import Stage
from collection.work.assignments import add_time_spent, expire_holds, give_up, lock_progress, move
from collection.work.conditions import draw_for_a_task
from collection.work.eligibility import TaskSearch
from collection.work.flood_limits import is_at_flood_limit
from collection.work.lapsing import free_place, hold_to_free
from collection.work.questionnaire import awaits_questionnaire
from collection.work.refusals import barred, refusal_for_hit

Status = Assignment.Status


def current_hold(visit: Visit) -> Assignment | None:
    return first([hold for hold in holds_of(visit.worker_id) if hold.visit_id == visit.pk])


def hold_of(worker_id: int) -> Assignment | None:
    """Finds the one hold with a place that a worker may have, in whichever visit."""
    return first([each for each in holds_of(worker_id) if not each.placed_by_platform])


def claim(visit: Visit, *, also_returned: bool = False) -> Assignment | None:
    """Returns the worker's hold, taking a place if they have none."""
    if assignment := try_claim(visit, wait=False, also_returned=also_returned):
        return assignment
    if (visit.hit and visit.hit.task_id) or not may_take_more(visit) or barred(visit.batch, visit.worker):
        return None
    # Before giving up, free the overdue places and wait for the tasks that others had locked.
    expire_holds()
    search = TaskSearch.of(visit.batch, visit.worker, also_returned=also_returned)
    if not search.has_open_task():
        if not (in_the_way := hold_to_free(search, visit.network)):
            return None
        free_place(in_the_way)
    return try_claim(visit, wait=True, also_returned=also_returned)


def may_take_more(visit: Visit) -> bool:
    is_over = visit.finished_at or visit.has_met_quota or not visit.is_live
    return not is_over and visit.worker.consent_id is not None and not awaits_questionnaire(visit)


@transaction.atomic
def try_claim(visit: Visit, *, wait: bool, also_returned: bool) -> Assignment | None:
    lock_progress(visit)
    return take_place(visit, wait=wait, also_returned=also_returned)


def take_place(visit: Visit, *, wait: bool = False, also_returned: bool = False) -> Assignment | None:
    """Gives the visit its next hold, by every rule on who gets a task."""
    require_lock(worker=visit.worker_id)
    if not may_take_more(visit):
        return None
    resume_lapsed_hit(visit)
    if visit.hit and visit.hit.task:
        refusal = refusal_for_hit(visit.batch, visit.hit.task, visit.worker)
        return None if refusal else current_hold(visit) or hold_place(visit.hit.task, visit)
    hold = hold_of(visit.worker_id)
    if hold and hold.visit_id == visit.pk:
        hold.worker = visit.worker
        return hold
    if barred(visit.batch, visit.worker) or (
        not visit.tasks_done and is_at_flood_limit(visit.batch, visit.network)
    ):
        return None
    if not draw_for_a_task(visit.batch, visit.worker):
        return None
    if hold:  # This hold belongs to another visit, where it can be taken up again.
        give_up(hold)
    task = TaskSearch.of(visit.batch, visit.worker, also_returned=also_returned).lock_next_task(wait=wait)
    return hold_place(task, visit, may_have_held=task.had_before) if task else None


def resume_lapsed_hit(visit: Visit) -> None:
    if visit.hit:
        lapsed = Visit.objects.filter(pk=visit.pk, state=Visit.State.UNCONFIRMED)
        lapsed.update(state=Visit.State.UNVERIFIED, started_at=timezone.now())


def hold_place(task: Task, visit: Visit, *, may_have_held: bool = True) -> Assignment | None:
    worker, stage = visit.worker, STAGES[task.stage]
    note_role(worker, stage)
    # Retaking a task revives the old row, and with it the worker's draft.
    earlier = earlier_hold(visit.pk, task.pk) if may_have_held else []
    assignment = first(earlier) or Assignment(
        first_task_id=task.first_task_id,
        status=Status.EXPIRED,
        placed_by_platform=bool(visit.hit and visit.hit.task_id),
    )
    if assignment.submitted_at:
        return None
    assignment.task, assignment.worker, assignment.visit = task, worker, visit
    if not assignment.pk:
        assignment.planted_id = stage.check_for(task, visit)
        stage.prepare_hold(assignment)
    assignment.network = "" if visit.tasks_done else visit.network
    instructions = stage.instructions_for(visit.batch, task.condition)
    if not instructions.pk:
        instructions.save()
    assignment.instructions = instructions
    restart_the_clock(assignment)
    move(assignment, Status.HELD)
    return assignment


def restart_the_clock(assignment: Assignment) -> None:
    batch = assignment.visit.batch
    if assignment.draft_times:
        add_time_spent(assignment, timezone.now())
    assignment.started_at = timezone.now()
    assignment.expires_at = assignment.started_at + timedelta(minutes=batch.terms.hold_minutes)
    assignment.keeps_pay = pays_by_the_task(batch)


def note_role(worker: Worker, stage: Stage) -> None:
    if stage.has_cohort and not worker.cohort:
        worker.cohort = stage.number
        save(worker, ("cohort",))
    elif stage.rates and not worker.is_rater:
        worker.is_rater = True
        save(worker, ("is_rater",))
