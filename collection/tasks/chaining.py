"""How Stage 1 work becomes a Stage 2 task, and stops being one."""

from collections import Counter
from collections.abc import Collection
from functools import partial

from django.db import transaction
from django.db.models import F

from collection.db.locks import lock
from collection.models import Assignment, Batch, StageNumber, Task
from collection.models.tasks import SEEN
from collection.tasks.offering import offer_waiting_tasks


def pass_to_stage_2(assignment: Assignment) -> None:
    study = assignment.task.study
    if not Task.objects.filter(source=assignment).update(withdrawn=False):
        Task.objects.create(
            study=study,
            dialogue_id=assignment.task.dialogue_id,
            stage=StageNumber.RESPONSES,
            source=assignment,
            gap_number=assignment.task.gap_number,
            positions=assignment.task.positions,
            places=study.votes_required,
            free_places=study.votes_required,
        )
    # Offering after the commit sees a batch that was launched meanwhile. If it fails, the sweep does it.
    transaction.on_commit(partial(offer_waiting_tasks, study.pk, StageNumber.RESPONSES))


def withdraw_from_stage_2(assignment: Assignment) -> None:
    withdraw_all_from_stage_2([assignment.pk])


def withdraw_all_from_stage_2(work_ids: Collection[int]) -> None:
    """The replacement task needs room in a batch. If this one was seen, only an unpaid batch gives it."""
    locked = lock(tasks=Task.objects.filter(source__in=work_ids)).tasks
    if not locked:
        return
    tasks = Task.objects.filter(pk__in=[task.pk for task in locked])
    Task.objects.filter(tops_up__in=tasks).update(withdrawn=True, batch=None)
    seen = set(tasks.filter(SEEN).values_list("pk", flat=True))
    for (batch_id, was_seen), count in Counter((task.batch_id, task.pk in seen) for task in locked).items():
        batch = Batch.objects.filter(pk=batch_id or 0)
        if was_seen:
            batch.filter(reward_cents=0).update(capacity=F("capacity") + count, room=F("room") + count)
        else:
            batch.update(room=F("room") + count)
    tasks.filter(pk__in=seen).update(
        withdrawn=True, batch=None, free_places=F("free_places") + F("withheld"), withheld=0
    )
    tasks.exclude(pk__in=seen).delete()
