"""How Stage 1 work becomes a Stage 2 task, and stops being one."""

from collections import Counter
from collections.abc import Collection
from functools import partial

from django.db import transaction
from django.db.models import Q

from collection.db.locks import lock, unless_held_up
from collection.models import Assignment, StageNumber, Task
from collection.models.tasks import SEEN
from collection.places import make_room, new_task, take_from_batches, take_off_offer
from collection.tasks.offering import offer_waiting_tasks


def pass_to_stage_2(assignment: Assignment) -> None:
    study = assignment.task.study
    if not Task.objects.filter(source=assignment).update(withdrawn=False):
        new_task(
            study=study,
            dialogue_id=assignment.task.dialogue_id,
            stage=StageNumber.RESPONSES,
            source=assignment,
            gap_number=assignment.task.gap_number,
            positions=assignment.task.positions,
            places=study.votes_required,
        ).save()
    # Offering after the commit sees a batch that was launched meanwhile. If it fails, the sweep does it.
    transaction.on_commit(partial(unless_held_up()(offer_waiting_tasks), study.pk, StageNumber.RESPONSES))


def withdraw_from_stage_2(work_ids: Collection[int]) -> None:
    """Takes back the Stage 2 tasks that show this work, and makes room for their replacements.

    A task that a worker has seen may have cost money, so only an unpaid batch makes room to replace it.
    """
    locked = lock(tasks=Task.objects.filter(source__in=work_ids)).tasks
    if not locked:
        return
    tasks = Task.objects.filter(pk__in=[task.pk for task in locked])
    take_off_offer(Task.objects.filter(adds_to__in=tasks), withdrawn=True)
    seen = set(tasks.filter(SEEN).values_list("pk", flat=True))
    replaced = tasks.filter(~Q(pk__in=seen) | Q(batch__reward_cents=0)).exclude(batch=None)
    for batch_id, count in Counter(replaced.values_list("batch", flat=True)).items():
        make_room(batch_id, count)
    take_off_offer(tasks.filter(pk__in=seen), withdrawn=True)
    take_from_batches(unseen := tasks.exclude(pk__in=seen))
    unseen.delete()
