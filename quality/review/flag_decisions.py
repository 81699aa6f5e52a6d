"""A reviewer's decision on a flag."""

from django.contrib.auth.models import User
from django.db import transaction

from collection.db.locks import lock
from collection.models import Assignment, Visit
from collection.studies import audit
from collection.workers.exclusion import leave_out, take_back_in
from quality.flags.new_work import note_open_flags
from quality.models import Flag, Removal, Ruling
from quality.review.decisions import drop_response, restore_response, rule_on_inference, undo_ruling


@transaction.atomic
def decide_flag(flag: Flag, state: str, *, actor: User, reason: str = "") -> None:
    """Setting it open again undoes the decision. An upheld flag leaves the visit's pay to a person."""
    lock(study=flag.study_id, workers=flag.assignment.worker_id)
    flag.refresh_from_db(fields=["state"])
    same_work = Flag.objects.filter(
        assignment=flag.assignment, inference=flag.inference, response=flag.response
    )
    dropped_by_another = same_work.filter(state=Flag.State.DROPPED).exclude(pk=flag.pk).exists()
    if not dropped_by_another and (flag.state == Flag.State.DROPPED) != (state == Flag.State.DROPPED):
        if state != Flag.State.DROPPED:
            restore_work(flag, actor)
        elif is_out(flag):  # By a decision of its own, which undoing this one must not reverse.
            state = Flag.State.UPHELD
        else:
            drop_work(flag, actor, reason or str(flag))
    flag.state = state
    flag.save(update_fields=["state"])
    note_open_flags(Assignment.objects.filter(pk=flag.assignment_id))

    visit = Visit.objects.filter(
        pk=flag.assignment.visit_id, attention_code__in=["", Visit.Attention.FLAG_UPHELD]
    )
    undecided = visit.filter(state__in=[Visit.State.WORKING, Visit.State.SUBMITTED]).exclude(
        batch__channel="link"
    )
    upheld = Flag.objects.filter(
        assignment__visit__in=visit, state__in=[Flag.State.UPHELD, Flag.State.DROPPED]
    )
    undecided.update(attention_code=Visit.Attention.FLAG_UPHELD if upheld.exists() else "")
    action = "Reopened" if state == Flag.State.OPEN else flag.get_state_display()
    audit.record(flag.study, flag, action, actor=actor, reason=reason)


def is_out(flag: Flag) -> bool:
    if flag.response:
        return Removal.objects.filter(response=flag.response).exists()
    if flag.inference:
        return Ruling.objects.filter(inference=flag.inference, keep=False).exists()
    return not Assignment.objects.filter(pk=flag.assignment_id, status=Assignment.Status.COUNTED).exists()


def drop_work(flag: Flag, actor: User, reason: str) -> None:
    if flag.response:
        drop_response(flag.response, actor=actor, reason=reason)
    elif flag.inference:
        rule_on_inference(flag.inference, keep=False, actor=actor, reason=reason)
    else:
        leave_out(flag.assignment, actor=actor, reason=reason)


def restore_work(flag: Flag, actor: User) -> None:
    if flag.response:
        restore_response(flag.response, actor=actor)
    elif flag.inference:
        undo_ruling(flag.inference, actor=actor)
    else:
        take_back_in(flag.assignment, actor=actor)
