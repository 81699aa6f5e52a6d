"""Undoes an item's latest decision, with all that went with it."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Model, QuerySet

from collection.db.locks import lock_study
from collection.lib.errors import ReflectError
from collection.models import Assignment, Inference, Response
from collection.workers.feedback import take_back_feedback
from collection.workers.unreviewed_work import undo_release
from quality.models import Concern, Flag, SpotCheck, Step
from quality.review.concern_decisions import set_concern
from quality.review.decisions import set_check, set_removal, set_ruling
from quality.review.flag_decisions import set_flag
from quality.review.steps import UNDONE, steps_on
from quality.review.work_decisions import set_work

# For each kind of step: its item's model, and what puts an earlier state back.
RESTORERS: dict[str, tuple[type[Model], Callable[..., None]]] = {
    Step.Kind.RULING: (Inference, set_ruling),
    Step.Kind.REMOVAL: (Response, set_removal),
    Step.Kind.CHECK: (SpotCheck, set_check),
    Step.Kind.WORK: (Assignment, set_work),
    Step.Kind.RELEASE: (Assignment, lambda work, _, **who: undo_release(work, **who)),
    Step.Kind.FLAG: (Flag, set_flag),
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
    model, restore = RESTORERS[step.kind]
    item: Any = model._default_manager.get(pk=step.item_id)
    told = take_back_feedback(step.feedback) if step.feedback else ""
    step.delete()
    restore(item, step.before, actor=actor, reason=UNDONE)
    return told
