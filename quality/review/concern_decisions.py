"""A reviewer's decision on a concern. Blocking the worker, and leaving work out, stay separate acts."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max

from collection.db.locks import lock_study
from collection.lib.errors import ReflectError
from collection.studies import audit
from quality.concerns.raising import hold_back
from quality.models import Concern


@transaction.atomic
def decide_concern(concern: Concern, state: str, *, actor: User, reason: str = "") -> None:
    """Setting it open again undoes the decision."""
    lock_study(concern.study_id)
    work = concern.worker.assignments.exclude(submitted_at=None)
    up_to = work.aggregate(last=Max("pk", default=0))["last"] if state == Concern.State.DISMISSED else 0
    if not Concern.objects.filter(pk=concern.pk).update(state=state, dismissed_up_to=up_to):
        raise ReflectError("The worker's later tasks have cleared this concern.")
    concern.state = state
    hold_back(concern.study)
    action = "Reopened" if state == Concern.State.OPEN else concern.get_state_display()
    audit.record(concern.study, concern, action, actor=actor, reason=reason)
