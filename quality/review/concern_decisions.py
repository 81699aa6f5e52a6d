"""A reviewer's decision on a concern. Blocking the worker, and leaving work out, stay separate acts."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max

from collection.db.locks import lock_study
from collection.lib.errors import ReflectError
from collection.studies import audit
from quality.concerns.raising import update_suspensions
from quality.models import Concern, Step
from quality.review.steps import DECIDED_BY_STATE, add_step

# Later tasks can raise a dismissed concern again, with other evidence.
RESTORED_FIELDS = ["state", "dismissed_up_to", "evidence", "work", "priority"]


@transaction.atomic
def decide_concern(concern: Concern, state: str, *, actor: User, reason: str = "") -> None:
    lock_study(concern.study_id)
    if (before := Concern.objects.filter(pk=concern.pk).values(*RESTORED_FIELDS).first()) is None:
        raise ReflectError("The worker's later tasks have cleared this concern.")
    add_step(concern.study_id, concern, Step.Kind.CONCERN, before)
    changes = {"state": state}
    if state == Concern.State.DISMISSED:
        work = concern.worker.assignments.exclude(submitted_at=None)
        changes |= work.aggregate(dismissed_up_to=Max("pk", default=0))
    set_concern(concern, changes, actor=actor, reason=reason)


def set_concern(concern: Concern, fields: dict[str, Any], *, actor: User, reason: str) -> None:
    Concern.objects.filter(pk=concern.pk).update(**fields)
    concern.refresh_from_db()
    update_suspensions(concern.study)
    audit.record(concern.study, concern, DECIDED_BY_STATE[concern.state], actor=actor, reason=reason)
