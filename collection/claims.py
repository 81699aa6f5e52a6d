"""Giving a worker a place on a task, or the true reason why there is none."""

from datetime import timedelta
from enum import Enum
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from collection.assignments import expire_holds, lock_worker, move, overdue_holds
from collection.models import Assignment, Batch, Hit, Task, Visit, Worker
from collection.models.studies import RATING_STAGE
from collection.offering import more_to_come
from collection.stages import STAGES

Status = Assignment.Status


CHECK_TRIES = 2


class Refusal(Enum):
    CLOSED = ("This study has closed", "It takes no more answers. Thank you for your interest.")
    PAUSED = ("This study is paused", "The researchers have paused it. Please try again later.")
    OTHER_COHORT = (
        "You took part in the other half of this study",
        "Each half needs different people, so this one isn't open to you. Thank you for your work.",
    )
    NOT_READY = (
        "No task is ready yet",
        "These tasks build on other people's answers, which are still coming in. Please check back soon.",
    )
    ALL_HELD = (
        "Every task is taken right now",
        "Other people are working on the last ones. A task comes back if someone doesn't finish it.",
    )
    BLOCKED = ("This study has no more tasks for you", "Thank you. The work that you have submitted stands.")
    WITHDREW = ("You have left this study", "Your answers were erased, as you asked.")
    FAILED_CHECK = (
        "This study isn't a match",
        "The questions on the instructions were missed twice, so we can't offer you its tasks. Thank you.",
    )
    OWN_DIALOGUE = ("You have worked on this conversation", "This task needs someone who hasn't seen it.")
    ENDED = (
        "This submission has ended",
        "The site that sent you no longer lists it as active. What you submitted here is stored.",
    )
    NONE_LEFT = ("No tasks are left for you", "There is nothing more to do here. Thank you.")

    def __init__(self, heading: str, explanation: str) -> None:
        self.heading = heading
        self.explanation = explanation

    @property
    def may_pass(self) -> bool:
        return self in {Refusal.PAUSED, Refusal.NOT_READY, Refusal.ALL_HELD}


def barred(batch: Batch, worker: Worker | None) -> Refusal | None:
    if refusal := barred_person(batch, worker):
        return refusal
    if batch.status == Batch.Status.CLOSED:
        return Refusal.CLOSED
    # Pausing on a platform stops the recruiting. Those already recruited can finish.
    return Refusal.PAUSED if batch.status == Batch.Status.PAUSED and not batch.on_platform else None


def barred_person(batch: Batch, worker: Worker | None) -> Refusal | None:
    if worker is None:
        return None
    if worker.erased_at:
        return Refusal.WITHDREW
    if worker.blocked:
        return Refusal.BLOCKED
    if worker.failed_checks >= CHECK_TRIES:
        return Refusal.FAILED_CHECK
    return None if batch.is_for_ratings or worker.cohort in {None, batch.stage} else Refusal.OTHER_COHORT


def without_own_dialogues(tasks: QuerySet[Task], batch: Batch, worker: Worker) -> QuerySet[Task]:
    """Nobody rates a dialogue that they wrote for, or writes for one whose responses they have read."""
    if not (worker.cohort if batch.is_for_ratings else worker.is_rater):
        return tasks
    seen = Assignment.objects.filter(worker=worker, task__dialogue=OuterRef("dialogue"))
    is_rating = Q(task__stage=RATING_STAGE)
    return tasks.filter(~Exists(seen.filter(~is_rating if batch.is_for_ratings else is_rating)))


def tasks_new_to(batch: Batch, worker: Worker | None, *, also_returned: bool = False) -> QuerySet[Task]:
    tasks = Task.objects.filter(batch=batch)
    if worker is None:
        return tasks
    may_retake = [Status.EXPIRED, Status.VOID, *([Status.RETURNED] if also_returned else [])]
    first_task: Any = Coalesce(OuterRef("tops_up"), OuterRef("pk")) if batch.fills_gaps else OuterRef("pk")
    had = Assignment.objects.filter(worker=worker, first_task=first_task).exclude(status__in=may_retake)
    return without_own_dialogues(tasks.filter(~Exists(had)), batch, worker)


def refusal_for_hit(hit: Hit, worker: Worker | None) -> Refusal | None:
    """Whoever accepted a HIT may do it, even after its batch has closed."""
    if refusal := barred_person(hit.batch, worker):
        return refusal
    if worker is None:
        return None
    if not without_own_dialogues(Task.objects.filter(pk=hit.task_id), hit.batch, worker).exists():
        return Refusal.OWN_DIALOGUE
    done = worker.assignments.filter(
        first_task=hit.task.first_task_id, status__in=[Status.COUNTED, Status.EXCLUDED]
    )
    return Refusal.NONE_LEFT if done.exists() else None


def refusal_in(visit: Visit) -> Refusal | None:
    if not visit.is_live:
        return Refusal.ENDED
    return refusal_for_hit(visit.hit, visit.worker) if visit.hit else refusal_for(visit.batch, visit.worker)


def refusal_for(batch: Batch, worker: Worker | None, *, also_returned: bool = False) -> Refusal | None:
    """Why a claim would find nothing, or None if it would find a task. Changes nothing."""
    if refusal := barred(batch, worker):
        return refusal
    tasks = tasks_new_to(batch, worker, also_returned=also_returned)
    if tasks.filter(free_places__gt=0).exists():
        return None
    among_these = Exists(tasks.filter(pk=OuterRef("task")))
    if overdue_holds().filter(among_these).exists():
        return None
    if more_to_come(batch):
        return Refusal.NOT_READY
    held = Assignment.objects.filter(among_these, status=Status.HELD).exists()
    return Refusal.ALL_HELD if held else Refusal.NONE_LEFT


def current_hold(visit: Visit) -> Assignment | None:
    return Assignment.objects.filter(worker=visit.worker_id, visit=visit, status=Status.HELD).first()


def claim(visit: Visit, *, also_returned: bool = False) -> Assignment | None:
    """Returns the worker's hold, taking a place if they have none."""
    if assignment := try_claim(visit, wait=False, also_returned=also_returned):
        return assignment
    # Before giving up, free the overdue places and wait for the tasks that others had locked.
    expire_holds()
    return try_claim(visit, wait=True, also_returned=also_returned)


@transaction.atomic
def try_claim(visit: Visit, *, wait: bool, also_returned: bool) -> Assignment | None:
    worker, batch = lock_worker(visit.worker_id), visit.batch
    visit.refresh_from_db(fields=["tasks_done", "finished_at", "state"])
    if visit.finished_at or visit.has_met_quota or not visit.is_live or worker.consent_id is None:
        return None
    if visit.hit:
        lapsed = Visit.objects.filter(pk=visit.pk, state=Visit.State.UNCONFIRMED)
        lapsed.update(state=Visit.State.UNVERIFIED, started_at=timezone.now())
        refusal = refusal_for_hit(visit.hit, worker)
        return None if refusal else current_hold(visit) or hold_place(visit.hit.task, worker, visit)
    hold = worker.assignments.filter(status=Status.HELD, placed_by_platform=False).first()
    if hold and hold.visit_id == visit.pk:
        return hold
    if barred(batch, worker):
        return None
    if hold:  # It belongs to another visit, where it can still be submitted late.
        move(hold, Status.EXPIRED)
    tasks = tasks_new_to(batch, worker, also_returned=also_returned).filter(free_places__gt=0)
    # The fullest task goes first, so a study stopped early has whole records.
    # Those who wait lock in id order, which doesn't change under them and so can't deadlock.
    tasks = tasks.order_by("pk") if wait else tasks.order_by("free_places", "pk")
    task = tasks.select_for_update(no_key=True, skip_locked=not wait).first()
    return hold_place(task, worker, visit) if task else None


def hold_place(task: Task, worker: Worker, visit: Visit) -> Assignment | None:
    if visit.batch.is_for_ratings:
        Worker.objects.filter(pk=worker.pk, is_rater=False).update(is_rater=True)
    elif worker.cohort is None:
        worker.cohort = task.stage
        worker.save(update_fields=["cohort"])
    # Retaking a task revives the old row, and with it the worker's draft.
    assignment = visit.assignments.filter(task=task).first() or Assignment(
        task=task,
        first_task_id=task.first_task_id,
        worker=worker,
        visit=visit,
        status=Status.EXPIRED,
        placed_by_platform=bool(visit.hit_id),
    )
    if assignment.submitted_at:
        return None
    assignment.instructions = STAGES[task.stage].instructions_for(visit.batch)
    assignment.started_at = timezone.now()
    assignment.expires_at = assignment.started_at + timedelta(minutes=visit.batch.hold_minutes)
    move(assignment, Status.HELD)
    return assignment
