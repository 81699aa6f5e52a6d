"""What reviewers decide. None of it edits or deletes collected text, and all of it can be undone."""

from django.contrib.auth.models import User
from django.db import transaction

from collection.models import Assignment, Inference, Response
from collection.stages import note_data_set_changed
from collection.studies import audit
from quality.models import Removal, Ruling, SpotCheck


def resample(inference: Inference) -> None:
    """Leaves the draw to the sweep, so that a reviewer doesn't wait for it."""
    Assignment.objects.filter(pk=inference.assignment_id).update(awaits_sweep=True)
    note_data_set_changed(inference.dialogue.study_id)


@transaction.atomic
def rule_on_inference(inference: Inference, *, keep: bool, actor: User, reason: str) -> None:
    audit.require_reason(reason)
    study = inference.dialogue.study
    Ruling.objects.update_or_create(inference=inference, defaults={"keep": keep})
    audit.record(study, inference, "Kept" if keep else "Dropped", actor=actor, reason=reason)
    resample(inference)


@transaction.atomic
def undo_ruling(inference: Inference, *, actor: User) -> None:
    if Ruling.objects.filter(inference=inference).delete()[0]:
        audit.record(inference.dialogue.study, inference, "Left to the votes", actor=actor)
        resample(inference)


@transaction.atomic
def drop_response(response: Response, *, actor: User, reason: str) -> None:
    audit.require_reason(reason)
    if Removal.objects.get_or_create(response=response)[1]:
        study = response.inference.dialogue.study
        audit.record(study, response, "Dropped", actor=actor, reason=reason)
        note_data_set_changed(study.pk)


@transaction.atomic
def restore_response(response: Response, *, actor: User) -> None:
    if Removal.objects.filter(response=response).delete()[0]:
        audit.record(response.inference.dialogue.study, response, "Restored", actor=actor)
        note_data_set_changed(response.inference.dialogue.study_id)


@transaction.atomic
def answer_spot_check(
    check: SpotCheck, *, sensible: bool, based_on_inference: bool, actor: User, reason: str = ""
) -> None:
    check.sensible, check.based_on_inference, check.reviewer = sensible, based_on_inference, actor
    check.save()
    action = (
        f"Checked: {'' if sensible else 'not '}sensible, "
        f"{'' if based_on_inference else 'not '}based on the inference"
    )
    audit.record(check.study, check.response, action, actor=actor, reason=reason)


@transaction.atomic
def undo_spot_check(check: SpotCheck, *, actor: User) -> None:
    check.sensible = check.based_on_inference = check.reviewer = None
    check.save()
    audit.record(check.study, check.response, "Check undone", actor=actor)
