"""A reviewer's decision on a flag."""

from django.contrib.auth.models import User
from django.db import transaction

from collection.db.locks import lock
from collection.lib.errors import ReflectError
from collection.models import Assignment, Visit
from collection.models.channel_traits import by_link
from collection.studies import audit
from quality.flags.new_work import note_open_flags
from quality.models import Flag, Step
from quality.review.decisions import drop_response, rule_on_inference, set_removal, set_ruling
from quality.review.steps import DECIDED_BY_STATE, UNDONE, add_step
from quality.review.work_decisions import drop_work, set_work


@transaction.atomic
def decide_flag(flag: Flag, state: str, *, actor: User, reason: str = "") -> None:
    lock(study=flag.study_id, workers=flag.assignment.worker_id)
    flag.refresh_from_db(fields=["state"])
    if Step.objects.filter(flag=flag).exists():
        raise ReflectError("This flag has dropped its work. Undo that before deciding otherwise.")
    add_step(flag.study_id, flag, Step.Kind.FLAG, flag.state)
    set_flag(flag, state, actor=actor, reason=reason)
    if state == Flag.State.DROPPED:
        drop(flag, actor, reason or str(flag))


def set_flag(flag: Flag, state: str, *, actor: User, reason: str) -> None:
    lock(study=flag.study_id, workers=flag.assignment.worker_id)
    lift_drop(flag, actor)
    flag.state = state
    flag.save(update_fields=["state"])
    note_open_flags(Assignment.objects.filter(pk=flag.assignment_id))
    note_upheld_flags(flag.assignment.visit_id)
    audit.record(flag.study, flag, DECIDED_BY_STATE[state], actor=actor, reason=reason)


def note_upheld_flags(visit_id: int) -> None:
    """Leaves a visit's pay to a person while it has an upheld flag."""
    visit = Visit.objects.filter(pk=visit_id, attention_code__in=["", Visit.Attention.FLAG_UPHELD])
    undecided = visit.filter(state__in=[Visit.State.WORKING, Visit.State.SUBMITTED]).exclude(by_link("batch"))
    upheld = Flag.objects.filter(
        assignment__visit__in=visit, state__in=[Flag.State.UPHELD, Flag.State.DROPPED]
    )
    undecided.update(attention_code=Visit.Attention.FLAG_UPHELD if upheld.exists() else "")


def drop(flag: Flag, actor: User, reason: str) -> None:
    if flag.response:
        drop_response(flag.response, actor=actor, reason=reason, flag=flag)
    elif flag.inference:
        rule_on_inference(flag.inference, keep=False, actor=actor, reason=reason, flag=flag)
    else:
        drop_work(flag.assignment, actor=actor, reason=reason, flag=flag)


def lift_drop(flag: Flag, actor: User) -> None:
    """Takes the flag's drop out from among the decisions on its work. Earlier and later ones stand."""
    if (step := Step.objects.filter(flag=flag).first()) is None:
        return
    later = Step.objects.filter(kind=step.kind, item_id=step.item_id, pk__gt=step.pk).order_by("pk").first()
    step.delete()
    if later:
        later.before = step.before
        later.save(update_fields=["before"])
    elif flag.response:
        set_removal(flag.response, step.before, actor=actor, reason=UNDONE)
    elif flag.inference:
        set_ruling(flag.inference, step.before, actor=actor, reason=UNDONE)
    else:
        set_work(flag.assignment, step.before, actor=actor, reason=UNDONE)
