"""A reviewer's decision on one worker's flags: those on an answer, on a task, or on all of their work."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import uuid4

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, Model, OuterRef, QuerySet

from collection.db.locks import lock, require_lock
from collection.lib.errors import ReflectError
from collection.models import Assignment, Decided, Visit, Worker
from collection.models.channel_traits import by_link
from collection.models.decisions import Ground
from collection.stages import note_data_set_changed
from collection.studies import audit
from quality.flags.new_work import note_open_flags
from quality.models import Flag, Step
from quality.review.decisions import drop_response, rule_on_inference, set_removal, set_ruling
from quality.review.flag_groups import ground_suggested_by, has_work_to_drop, in_groups
from quality.review.steps import DECIDED_BY_STATE, UNDONE, add_step
from quality.review.work_decisions import LEFT_OUT, drop_work, set_work

DECIDED_TOGETHER: dict[str, Decided] = {
    Flag.State.DISMISSED: Decided.FLAGS_DISMISSED,
    Flag.State.UPHELD: Decided.FLAGS_UPHELD,
    Flag.State.DROPPED: Decided.FLAGS_DROPPED,
}


@transaction.atomic
def decide_flags(
    flags: Sequence[Flag], state: str, *, actor: User, reason: str = "", ground: Ground | None = None
) -> str:
    """Decides on the flags, and returns the key that the decision's steps share.

    A response is dropped on `ground`, or else on the one that the first of its flags suggests.
    """
    study_id, act = flags[0].study_id, uuid4().hex
    lock(study=study_id, workers=flags[0].assignment.worker_id)
    if Step.objects.filter(flag__in=flags).exists():
        raise ReflectError("A flag has dropped this work. Undo that before deciding otherwise.")
    stored = Flag.objects.filter(pk__in=[each.pk for each in flags]).order_by("pk")
    Step.objects.bulk_create(
        Step(study_id=study_id, kind=Step.Kind.FLAG, item_id=pk, before=before, act=act)
        for pk, before in stored.values_list("pk", "state")
    )
    set_flags(flags, state, actor=actor, reason=reason)
    if state == Flag.State.DROPPED:
        for group in filter(has_work_to_drop, in_groups(flags)):
            drop(group, actor, reason, ground)
    return act


@transaction.atomic
def decide_workers_flags(
    worker: Worker, flags: Sequence[Flag], state: str, *, actor: User, reason: str = ""
) -> None:
    if not flags:
        raise ReflectError("This worker has no open flag.")
    act = decide_flags(flags, state, actor=actor, reason=reason)
    Step.objects.create(study_id=worker.study_id, kind=Step.Kind.WORKER, item_id=worker.pk, act=act)
    audit.record(worker.study, worker, DECIDED_TOGETHER[state], actor=actor, reason=reason, flags=len(flags))


def set_flags(flags: Sequence[Flag], state: str, *, actor: User, reason: str) -> None:
    study = flags[0].study
    require_lock(study=study.pk, worker=flags[0].assignment.worker_id)
    Flag.objects.filter(pk__in=[each.pk for each in flags]).update(state=state)
    work = Assignment.objects.filter(pk__in={each.assignment_id for each in flags})
    note_open_flags(work)
    note_upheld_flags(Visit.objects.filter(pk__in=work.values("visit")))
    subjects: list[tuple[Model, audit.Details]] = [(each, {}) for each in flags]
    audit.record_all(study, subjects, DECIDED_BY_STATE[state], actor=actor, reason=reason)
    if any(each.is_report for each in flags):
        note_data_set_changed(study.pk)


def note_upheld_flags(visits: QuerySet[Visit]) -> None:
    """Leaves a visit's pay to a person while it has an upheld flag."""
    undecided = visits.filter(
        attention_code__in=["", Visit.Attention.FLAG_UPHELD, Visit.Attention.EXCLUDED],
        state__in=[Visit.State.WORKING, Visit.State.SUBMITTED],
    ).exclude(by_link("batch"))
    upheld = Flag.objects.filter(
        Flag.AGAINST_ITS_WORKER,
        assignment__visit=OuterRef("pk"),
        state__in=[Flag.State.UPHELD, Flag.State.DROPPED],
    )
    undecided.filter(Exists(upheld)).update(attention_code=Visit.Attention.FLAG_UPHELD)
    undecided.filter(~Exists(upheld)).update(attention_code="")


def drop(group: list[Flag], actor: User, reason: str, ground: Ground | None) -> None:
    """Drops what the flags are on, once. Each flag gets a step, by which its state follows the work's."""
    flag, *others = group
    named = reason or ", ".join(map(str, group))
    item: Model
    dropped: object
    if flag.response:
        chosen = ground or ground_suggested_by(flag)
        why = named if chosen == Ground.OTHER and not ground else reason
        drop_response(flag.response, actor=actor, reason=why, ground=chosen, flag=flag)
        item, kind, dropped = flag.response, Step.Kind.REMOVAL, chosen
    elif flag.inference:
        rule_on_inference(flag.inference, keep=False, actor=actor, reason=named, flag=flag)
        item, kind, dropped = flag.inference, Step.Kind.RULING, False
    else:
        drop_work(flag.assignment, actor=actor, reason=named, flag=flag)
        item, kind, dropped = flag.assignment, Step.Kind.WORK, LEFT_OUT
    for other in others:
        add_step(flag.study_id, item, kind, dropped, other)


def undo_flag_steps(steps: QuerySet[Step], *, actor: User) -> int:
    """Puts each flag back as it was before its step, and returns how many there were."""
    by_flag = {each.item_id: each for each in steps}
    flags = list(Flag.objects.filter(pk__in=by_flag).order_by("pk"))
    if not flags:
        raise ReflectError("There is no decision to undo.")
    lock(study=flags[0].study_id, workers=flags[0].assignment.worker_id)
    standing = Step.objects.filter(kind=Step.Kind.FLAG, item_id__in=by_flag).values_list("pk", "item_id")
    if any(pk > by_flag[flag_id].pk for pk, flag_id in standing):
        raise ReflectError("One of these flags was decided on again. Undo that first.")
    for drop_step in Step.objects.filter(flag__in=flags).order_by("pk").values_list("pk", flat=True):
        lift_drop(Step.objects.get(pk=drop_step), actor)  # Lifting one drop changes the next one's step.
    Step.objects.filter(pk__in=[each.pk for each in by_flag.values()]).delete()
    by_state = defaultdict(list)
    for flag in flags:
        by_state[by_flag[flag.pk].before].append(flag)
    for state, alike in by_state.items():
        set_flags(alike, state, actor=actor, reason=UNDONE)
    return len(flags)


def lift_drop(step: Step, actor: User) -> None:
    """Takes a flag's drop out from among the decisions on its work. Earlier and later ones stand."""
    flag = Flag.objects.get(drop=step)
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
