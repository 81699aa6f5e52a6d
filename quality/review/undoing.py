"""Undoes an item's latest decision, with all that went with it."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Model, QuerySet

from collection.db.locks import lock_study
from collection.lib.errors import ReflectError
from collection.models import Assignment, Decided, Inference, Response, Worker
from collection.studies import audit
from collection.workers.feedback import take_back_feedback
from collection.workers.unreviewed_work import undo_release
from quality.models import Concern, Flag, SpotCheck, Step
from quality.review.concern_decisions import set_concern
from quality.review.decisions import set_check, set_removal, set_ruling
from quality.review.flag_decisions import undo_flag_steps
from quality.review.flag_groups import group_of
from quality.review.steps import UNDONE, steps_on
from quality.review.work_decisions import set_work

# For each kind of step that stands alone: its item's model, and what puts an earlier state back.
RESTORERS: dict[str, tuple[type[Model], Callable[..., None]]] = {
    Step.Kind.RULING: (Inference, set_ruling),
    Step.Kind.REMOVAL: (Response, set_removal),
    Step.Kind.CHECK: (SpotCheck, set_check),
    Step.Kind.WORK: (Assignment, set_work),
    Step.Kind.RELEASE: (Assignment, lambda work, _, **who: undo_release(work, **who)),
    Step.Kind.CONCERN: (Concern, set_concern),
}


@transaction.atomic
def undo_latest(study_id: int, steps: QuerySet[Step], *, actor: User) -> str:
    """Undoes the latest of these steps, and returns what became of its feedback, if it had any."""
    lock_study(study_id)
    step = steps.last()
    if step and step.flag:  # The drop is a part of the decision on its flag.
        step = steps_on(step.flag, Step.Kind.FLAG).last()
    if step is None:
        raise ReflectError("There is no decision to undo.")
    if step.kind == Step.Kind.FLAG:
        return undo_on_answer(step, actor)
    if step.kind == Step.Kind.WORKER:
        undo_on_worker(step, actor)
        return ""
    model, restore = RESTORERS[step.kind]
    item: Any = model._default_manager.get(pk=step.item_id)
    told = take_back_feedback(step.feedback) if step.feedback else ""
    step.delete()
    restore(item, step.before, actor=actor, reason=UNDONE)
    return told


def flag_steps_of(step: Step, flags: QuerySet[Flag]) -> QuerySet[Step]:
    """The steps on these flags that the same decision made. A step without a key was the only one."""
    steps = Step.objects.filter(kind=Step.Kind.FLAG, item_id__in=flags.values("pk"))
    return steps.filter(act=step.act) if step.act else steps.filter(pk=step.pk)


def undo_on_answer(step: Step, actor: User) -> str:
    """Undoes a decision on one answer's or task's flags. Its part about the worker's other flags stands."""
    flag = Flag.objects.get(pk=step.item_id)
    steps = flag_steps_of(step, group_of(flag))
    told = [take_back_feedback(each.feedback) for each in steps if each.feedback]
    undo_flag_steps(steps, actor=actor)
    worker_id = flag.assignment.worker_id
    if not flag_steps_of(step, Flag.objects.filter(assignment__worker=worker_id)).exists():
        Step.objects.filter(kind=Step.Kind.WORKER, item_id=worker_id, act=step.act).delete()
    return " ".join(told)


def undo_on_worker(step: Step, actor: User) -> None:
    worker = Worker.objects.get(pk=step.item_id)
    count = undo_flag_steps(flag_steps_of(step, Flag.objects.filter(assignment__worker=worker)), actor=actor)
    step.delete()
    audit.record(worker.study, worker, Decided.FLAGS_REOPENED, actor=actor, reason=UNDONE, flags=count)
