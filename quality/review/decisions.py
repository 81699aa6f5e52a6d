"""What reviewers decide on answers. None of it edits or deletes collected text.

A decision adds a step, and then calls the `set_` function that undoing also uses.
"""

from typing import TypedDict

from django.contrib.auth.models import User
from django.db import transaction

from collection.db.locks import lock_study
from collection.lib.errors import ReflectError
from collection.models import Assignment, Decided, Inference, Response
from collection.models.decisions import Ground
from collection.stages import note_data_set_changed
from collection.studies import audit
from quality.models import Flag, Removal, Ruling, SpotCheck, Step
from quality.review.steps import add_step, update_dropping_flags

RULINGS = {True: Decided.KEPT, False: Decided.DROPPED, None: Decided.LEFT_TO_VOTES}


class CheckAnswers(TypedDict):
    sensible: bool | None
    based_on_inference: bool | None
    reviewer_id: int | None


@transaction.atomic
def rule_on_inference(
    inference: Inference, *, keep: bool | None, actor: User, reason: str, flag: Flag | None = None
) -> None:
    """Keeps or drops the inference, or with None leaves it to the votes."""
    if keep is not None:
        audit.require_reason(reason)
    study = lock_study(inference.dialogue.study_id)
    before = Ruling.objects.filter(inference=inference).values_list("keep", flat=True).first()
    add_step(study.pk, inference, Step.Kind.RULING, before, flag)
    set_ruling(inference, keep, actor=actor, reason=reason)


def set_ruling(inference: Inference, keep: bool | None, *, actor: User, reason: str) -> None:
    if keep is None:
        Ruling.objects.filter(inference=inference).delete()
    else:
        Ruling.objects.update_or_create(inference=inference, defaults={"keep": keep})
    audit.record(inference.dialogue.study, inference, RULINGS[keep], actor=actor, reason=reason)
    update_dropping_flags(inference, Step.Kind.RULING, is_out=keep is False, actor=actor)
    # The sweep draws the spot check again, so that a reviewer doesn't wait for it.
    Assignment.objects.filter(pk=inference.assignment_id).update(awaits_sweep=True)
    note_data_set_changed(inference.dialogue.study_id)


@transaction.atomic
def drop_response(
    response: Response, *, actor: User, reason: str, ground: Ground = Ground.OTHER, flag: Flag | None = None
) -> None:
    if ground == Ground.OTHER:
        audit.require_reason(reason)
    if ground == Ground.IGNORES_INFERENCE and response.inference_id is None:
        raise ReflectError("Its writer was shown no inference. Choose another ground.")
    add_removal_step(response, flag)
    set_removal(response, ground, actor=actor, reason=reason)


@transaction.atomic
def restore_response(response: Response, *, actor: User, reason: str = "") -> None:
    add_removal_step(response)
    set_removal(response, None, actor=actor, reason=reason)


def add_removal_step(response: Response, flag: Flag | None = None) -> None:
    study = lock_study(response.assignment.task.study_id)
    before = Removal.objects.filter(response=response).values_list("ground", flat=True).first()
    add_step(study.pk, response, Step.Kind.REMOVAL, before, flag)


def set_removal(response: Response, ground: str | None, *, actor: User, reason: str) -> None:
    """Drops the response on this ground, or with None restores it."""
    study = response.assignment.task.study
    if ground:
        Removal.objects.update_or_create(response=response, defaults={"ground": ground})
        audit.record(study, response, Decided.RESPONSE_DROPPED, actor=actor, reason=reason, ground=ground)
    else:
        Removal.objects.filter(response=response).delete()
        audit.record(study, response, Decided.RESTORED, actor=actor, reason=reason)
    update_dropping_flags(response, Step.Kind.REMOVAL, is_out=bool(ground), actor=actor)
    note_data_set_changed(study.pk)


@transaction.atomic
def answer_spot_check(
    check: SpotCheck, *, sensible: bool, based_on_inference: bool | None, actor: User, reason: str = ""
) -> None:
    if (based_on_inference is None) != (check.response.inference_id is None):
        raise ReflectError("Choose one of the decisions on this page.")
    lock_study(check.study_id)
    answers = CheckAnswers(sensible=sensible, based_on_inference=based_on_inference, reviewer_id=actor.pk)
    add_step(check.study_id, check, Step.Kind.CHECK, SpotCheck.objects.values(*answers).get(pk=check.pk))
    set_check(check, answers, actor=actor, reason=reason)


def set_check(check: SpotCheck, answers: CheckAnswers, *, actor: User, reason: str) -> None:
    SpotCheck.objects.filter(pk=check.pk).update(**answers)
    if answers["sensible"] is None:
        audit.record(check.study, check.response, Decided.CHECK_UNDONE, actor=actor)
        return
    found, action = {"sensible": answers["sensible"]}, Decided.CONTROL_CHECKED
    if (based := answers["based_on_inference"]) is not None:
        found, action = found | {"based_on_inference": based}, Decided.CHECKED
    audit.record(check.study, check.response, action, actor=actor, reason=reason, **found)
