"""How Stage 1 work becomes a Stage 2 task, and stops being one."""

from functools import partial

from django.db import transaction
from django.db.models import F

from collection.db.locks import lock
from collection.db.prepared import first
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
    """The replacement task needs room in a batch. If this one was seen, only an unpaid batch gives it."""
    task = first(lock(tasks=Task.objects.filter(source=assignment)).tasks)
    if task is None:
        return
    task.top_ups.update(withdrawn=True, batch=None)
    batch = Batch.objects.filter(pk=task.batch_id or 0)
    if Task.objects.filter(SEEN, pk=task.pk).exists():
        batch.filter(reward_cents=0).update(capacity=F("capacity") + 1, room=F("room") + 1)
        Task.objects.filter(pk=task.pk).update(
            withdrawn=True, batch=None, free_places=F("free_places") + F("withheld"), withheld=0
        )
    else:
        batch.update(room=F("room") + 1)
        task.delete()
