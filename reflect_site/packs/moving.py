"""Handing a study over. The original gives up paying before its pack is written, and one copy takes over."""

from itertools import pairwise

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q

from collection.batches.lifecycle import close_batch
from collection.batches.progress import finished_batches
from collection.db.locks import lock_all_workers
from collection.lib.errors import ReflectError, Remedy
from collection.models import Assignment, Batch, Decided, Receipt, Study
from collection.models.assignments import PAY_WITHOUT_A_PLACE
from collection.models.channel_traits import by_link
from collection.models.custody import Custody
from collection.studies import audit
from conversation.models import Seat
from reflect_site.packs.keys import family_of
from reflect_site.services.deletion import business_on_platforms


def obstacle_to_moving(study: Study) -> str:
    """A platform's batch can't be taken over, and a task that is open here couldn't be handed in there."""
    running = study.batches.exclude(status=Batch.Status.CLOSED)
    if batch := running.exclude(by_link(), pk__in=finished_batches(study)).first():
        return f"{batch} is still running. Close it first."
    work = Assignment.objects.filter(visit__batch__study=study)
    if work.filter(Q(status=Assignment.Status.HELD) | PAY_WITHOUT_A_PLACE).exists():
        return "A worker still has a task open. Wait until it is handed in, or its time is over."
    if Seat.objects.filter(worker__study=study, state=Seat.State.WAITING).exists():
        return "Someone is still waiting for a partner, and is paid when that ends. Try again in a minute."
    return business_on_platforms(study)


def require_movable(study: Study) -> None:
    if obstacle := obstacle_to_moving(study):
        raise ReflectError(f"{study.name} can't move yet. {obstacle}", code="still_running")


@transaction.atomic
def hand_over(study: Study, *, actor: User | None) -> None:
    if lock_all_workers(study.pk).moved_away:
        return
    require_movable(study)
    for batch in finished_batches(study):
        close_batch(batch, actor=actor)
    for rows in (study.batches, study.payouts):
        rows.filter(custody=Custody.HERE).update(custody=Custody.HANDED_OVER)
    Study.objects.filter(pk=study.pk).update(moved_away=True)
    audit.record(study, study, Decided.MOVED_AWAY, actor=actor)


def moves_of(study: Study) -> list[str]:
    """Names the moves that brought the study here, oldest first, by when each was handed over."""
    steps = study.decisions.filter(action__in=[Decided.MOVED_AWAY, Decided.MOVED_HERE, Decided.UNPACKED])
    return [
        f"moved-{family_of(study.key)}-{step.made_at.isoformat()}"
        for step, following in pairwise(steps.order_by("pk"))
        if (step.action, following.action) == (Decided.MOVED_AWAY, Decided.MOVED_HERE)
    ]


def take_over(study: Study, guest_key: str) -> None:
    """Makes the links' debts and the guests this study's. What ran on a platform has been paid."""
    moves = moves_of(study)
    if Receipt.objects.filter(key=moves[-1]).exists():
        raise ReflectError(
            "This home has taken over that study before, and it can't be paid for twice.",
            Remedy("To unpack a copy that pays nobody", as_copy=True),
            code="taken_over",
        )
    # The packs of earlier moves hold the same debts. A receipt outlasts the study that took over.
    Receipt.objects.bulk_create((Receipt(key=each) for each in moves), ignore_conflicts=True)
    handed = Q(custody=Custody.HANDED_OVER)
    study.batches.filter(handed, by_link()).update(custody=Custody.HERE)
    study.batches.filter(handed).update(custody=Custody.ELSEWHERE)
    study.payouts.filter(handed).update(custody=Custody.HERE)
    # Two studies under one key could read each other's guests, and sign for them.
    if not Study.objects.filter(Q(key=guest_key) | Q(guest_key=guest_key), moved_away=False).exists():
        Study.objects.filter(pk=study.pk).update(guest_key=guest_key)
