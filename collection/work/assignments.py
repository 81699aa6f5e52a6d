"""An assignment's life after the claim: holding, submitting, counting and lapsing."""

from datetime import datetime

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from collection.db.after_commit import once_after_commit
from collection.db.locks import lock, lock_study, lock_worker, require_lock, unless_held_up
from collection.db.prepared import save
from collection.db.queries import (
    ASSIGNMENT_STATE,
    VISIT_PROGRESS,
    add_task_done,
    overdue_holds,
    progress_of,
    state_of,
)
from collection.models import Assignment, Task, Visit
from collection.models.assignments import GRACE, PAY_WITHOUT_A_PLACE
from collection.models.stages import stages_with
from collection.pay.budget import PAID_BY_THE_TASK, fund_withheld_places, pays_by_the_task
from collection.pay.questionnaire import pay_for_questionnaire
from collection.places import offer_withheld, shift_places, withhold_place
from collection.stages import STAGES
from collection.stages.forms import TaskForm

Status = Assignment.Status


def lock_progress(visit: Visit) -> None:
    visit.worker = lock_worker(visit.worker_id)
    vars(visit).update(zip(VISIT_PROGRESS, progress_of(visit.pk)[0], strict=True))


def lock_assignment(assignment: Assignment) -> None:
    """Locks the assignment's worker, and reads its state and its visit's progress again."""
    assignment.worker = assignment.visit.worker = lock_worker(assignment.worker_id)
    [values] = state_of(assignment.pk)
    vars(assignment).update(zip(ASSIGNMENT_STATE, values[: len(ASSIGNMENT_STATE)], strict=True))
    vars(assignment.visit).update(zip(VISIT_PROGRESS, values[len(ASSIGNMENT_STATE) :], strict=True))


def lock_for_decision(assignment: Assignment) -> None:
    """Locks the study as well as the assignment, since a researcher's decision may move money and tasks."""
    lock_study(assignment.task.study_id)
    lock_assignment(assignment)


def takes_a_place(assignment: Assignment, status: str) -> bool:
    reserved = status in {Status.HELD, Status.PENDING} and not assignment.placed_by_platform
    return reserved or status == Status.COUNTED


def move(assignment: Assignment, status: str) -> bool:
    """Saves the assignment with a new status.

    Returns False if that needs a place and none is free, or would count its worker twice on the task.
    """
    require_lock(worker=assignment.worker_id)
    places_taken = takes_a_place(assignment, status) - takes_a_place(assignment, assignment.status)
    newly_counted = (status == Status.COUNTED) - (assignment.status == Status.COUNTED)
    ids = (assignment.task_id, assignment.worker_id, assignment.first_task_id)
    if not shift_places(*ids, places_taken=places_taken, newly_counted=newly_counted):
        return False
    assignment.status = status
    assignment.keeps_pay &= assignment.is_open
    assignment.awaits_sweep = assignment.submitted_at is not None
    save(assignment)
    if newly_counted:
        STAGES[assignment.task.stage].count_changed(assignment)
    was_paid = bool(assignment.submitted_at)
    is_withheld = places_taken < 0 and withhold_places([assignment.task_id], was_paid=was_paid)
    if is_withheld or status == Status.SURPLUS:
        refill_after_commit(assignment.task.study_id)
    return True


def refill_after_commit(study_id: int) -> None:
    """Refills places later, as the study can't be locked after a worker. If that fails, the sweep does it."""
    once_after_commit(refill_places, study_id, robust=True)


def usable_surplus() -> QuerySet[Assignment]:
    """Finds the work that lacks nothing but a place."""
    twin = Assignment.objects.filter(
        worker=OuterRef("worker"), first_task=OuterRef("first_task"), status=Status.COUNTED
    )
    in_its_cohort = Q(worker__cohort=F("task__stage")) | Q(task__stage__in=stages_with(has_cohort=False))
    return Assignment.objects.filter(
        in_its_cohort, ~Exists(twin), status=Status.SURPLUS, worker__excluded=False, task__withdrawn=False
    ).exclude(visit__state__in=Visit.ENDED_UNPAID)


def surplus_with_a_place() -> QuerySet[Assignment]:
    return usable_surplus().filter(Q(task__free_places__gt=0) | Q(task__withheld__gt=0))


def withhold_places(task_ids: list[int], *, was_paid: bool) -> bool:
    """Keeps a freed place back if surplus work can take it, or if its money went to the work that left."""
    waits = Q(Exists(usable_surplus().filter(task=OuterRef("pk"))))
    tasks = Task.objects.filter(waits | PAID_BY_THE_TASK if was_paid else waits, pk__in=task_ids)
    return bool(withhold_place(tasks))


def count_again(assignment: Assignment) -> bool:
    """Counts work that is already paid for, and so may take a withheld place. Returns whether it had one."""
    with transaction.atomic():
        offer_withheld(Task.objects.filter(pk=assignment.task_id), 1)
        transaction.set_rollback(not (counted := move(assignment, Status.COUNTED)))
    return counted


def refill_places(study_id: int) -> None:
    """Gives reopened places to surplus work, oldest first, and offers the rest as far as the money goes."""
    waiting = surplus_with_a_place().filter(task__study=study_id)
    for pk, worker_id in waiting.order_by("submitted_at").values_list("pk", "worker"):
        with unless_held_up():
            lock(study=study_id, workers=worker_id)
            if assignment := waiting.filter(pk=pk).first():
                count_again(assignment)
    if Task.objects.filter(study=study_id, withheld__gt=0).exists():
        with unless_held_up():
            fund_withheld_places(study_id)


def count_or_keep_as_surplus(assignment: Assignment) -> None:
    if assignment.worker.excluded:
        assignment.left_out_with_worker = True
        move(assignment, Status.EXCLUDED)
    elif assignment.visit.state == Visit.State.RETURNED:
        move(assignment, Status.EXCLUDED)
    elif not move(assignment, Status.COUNTED):
        move(assignment, Status.SURPLUS)


def has_lost_its_pay(assignment: Assignment) -> bool:
    """Whether the assignment's money has gone back to the batch, as a paid link's or a ticket's does."""
    is_lapsed = assignment.status == Status.EXPIRED and not assignment.keeps_pay
    return is_lapsed and (pays_by_the_task(assignment.visit.batch) or assignment.visit.has_ticket)


def may_be_submitted(assignment: Assignment) -> bool:
    is_over = assignment.worker.erased_at or assignment.visit.has_met_quota or has_lost_its_pay(assignment)
    return assignment.is_open and not is_over


def submit(assignment: Assignment, form: TaskForm) -> bool:
    """Stores a valid form. Returns False if the task may no longer be submitted."""
    require_lock(worker=assignment.worker_id)
    if not may_be_submitted(assignment):
        return False
    form.store(assignment)
    form.is_stored = True
    stop_the_clock(assignment)
    assignment.answers_hash = form.answers_hash()
    assignment.comment, assignment.largest_paste = form.cleaned_data["comment"], form.cleaned_data["pasted"]
    assignment.writing, assignment.passed_check = form.cleaned_data["writing"], form.passes_check()
    assignment.awaits_flags = settings.FLAGS
    accept(assignment)
    return True


def accept_live_work(assignment: Assignment) -> bool:
    """Takes work that was stored as it was done, and so has no form. Returns whether it is submitted."""
    require_lock(worker=assignment.worker_id)
    if may_be_submitted(assignment):
        stop_the_clock(assignment)
        accept(assignment)
    return assignment.submitted_at is not None


def accept(assignment: Assignment) -> None:
    if assignment.visit.state in {Visit.State.ABANDONED, Visit.State.REJECTED}:
        Visit.objects.filter(pk=assignment.visit_id).update(attention_code=Visit.Attention.LATE_WORK)
    if assignment.visit.is_verified:
        count_or_keep_as_surplus(assignment)
    elif assignment.visit.state == Visit.State.UNCONFIRMED or not move(assignment, Status.PENDING):
        move(assignment, Status.VOID)  # Like pending work, it counts if the platform confirms it later.
    count_task_done(assignment.visit)


def count_task_done(visit: Visit) -> None:
    visit.tasks_done += add_task_done(visit.pk)
    if pays_by_the_task(visit.batch):
        pay_for_questionnaire(visit)


def add_time_spent(assignment: Assignment, until: datetime) -> None:
    """Adds the present hold's seconds to the assignment's, up to the end of its grace period."""
    spent = min(until, assignment.expires_at + GRACE) - assignment.started_at
    assignment.seconds += max(0, round(spent.total_seconds()))


def stop_the_clock(assignment: Assignment) -> None:
    assignment.submitted_at, assignment.draft, assignment.draft_times = timezone.now(), {}, {}
    add_time_spent(assignment, assignment.submitted_at)


@transaction.atomic
def pay_for_withdrawn_task(assignment: Assignment) -> None:
    """Pays for a task whose text was erased while it was held, since that is no fault of its holder's."""
    lock_assignment(assignment)
    if may_be_submitted(assignment):
        stop_the_clock(assignment)
        move(assignment, Status.WITHDRAWN)
        count_task_done(assignment.visit)


@transaction.atomic
def return_task(assignment: Assignment) -> None:
    lock_assignment(assignment)
    if not assignment.submitted_at:
        assignment.expires_at = min(assignment.expires_at, timezone.now())
        move(assignment, Status.RETURNED)


def expire_holds() -> int:
    """Reopens the places, and frees the money, of holds whose time and grace are over. Returns how many."""
    now = timezone.now()
    unplaced = Assignment.objects.filter(PAY_WITHOUT_A_PLACE, expires_at__lte=now - GRACE)
    overdue = [*overdue_holds(now, now - GRACE), *unplaced.values_list("pk", "worker")]
    return sum(expire_hold(pk, worker_id) for pk, worker_id in overdue)


@transaction.atomic
def expire_hold(pk: int, worker_id: int) -> bool:
    lock_worker(worker_id)
    hold = Assignment.objects.filter(pk=pk, status__in=[Status.HELD, Status.EXPIRED]).first()
    return hold is not None and is_over(hold) and not STAGES[hold.task.stage].is_live and give_up(hold)


def is_over(hold: Assignment) -> bool:
    return hold.expires_at + GRACE * hold.keeps_pay <= timezone.now()


def give_up(hold: Assignment) -> bool:
    """Takes the place and the money from a hold. Its draft stays."""
    hold.keeps_pay = False
    return move(hold, Status.EXPIRED)
