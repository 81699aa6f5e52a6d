"""A round rates only what is in the data set. A context leaves it when one of its items does."""

from functools import reduce
from operator import or_

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from collection.batches.removal import take_from_batches
from collection.db.locks import lock
from collection.models import Batch, Study, Task
from collection.models.tasks import UNFINISHED
from collection.tasks.offering import offer_waiting_tasks
from evaluation.models import REFLECT, Item, Round
from quality.verdicts import exported_responses, kept_inferences


def is_out_of_the_data_set(study: Study) -> Q:
    sources = {
        "response": exported_responses(study),
        "other_response": exported_responses(study),
        "inference": kept_inferences(study),
    }
    return reduce(
        or_,
        (
            Q(~Exists(rows.filter(pk=OuterRef(name))), **{f"{name}__isnull": False})
            for name, rows in sources.items()
        ),
    )


def withdraw_contexts(tasks: QuerySet[Task], state: str = Item.State.OUT) -> None:
    ids = [task.pk for task in lock(tasks=tasks).tasks]
    take_from_batches(Task.objects.filter(UNFINISHED, pk__in=ids))
    Task.objects.filter(pk__in=ids).update(withdrawn=True)
    Item.objects.filter(task__in=ids).update(state=state)


def follow_the_data_set(study_id: int) -> None:
    for rated in Round.objects.filter(study=study_id).select_related("study"):
        if REFLECT not in rated.systems:
            continue
        out = rated.items.filter(is_out_of_the_data_set(rated.study))
        with transaction.atomic():
            lock(study=study_id)
            leaving = out.filter(state=Item.State.IN)
            withdraw_contexts(Task.objects.filter(pk__in=leaving.values("task")))
            leaving.update(state=Item.State.OUT)
            still_out = Q(pk__in=out.values("pk")) | Q(task__in=out.exclude(task=None).values("task"))
            back = rated.items.filter(state=Item.State.OUT).exclude(still_out)
            task_ids = list(back.exclude(task=None).values_list("task", flat=True))
            back.update(state=Item.State.IN)
            reinstate(rated, task_ids)


def reinstate(rated: Round, task_ids: list[int]) -> None:
    """An unpaid batch offers them again. Paid ones wait for a launch, which asks for the money."""
    tasks = Task.objects.filter(pk__in=task_ids)
    tasks.update(withdrawn=False)
    running = rated.study.batches.filter(round=rated.number, reward_cents=0).exclude(
        status=Batch.Status.CLOSED
    )
    if (count := tasks.filter(UNFINISHED).count()) and (batch := running.last()):
        running.filter(pk=batch.pk).update(capacity=F("capacity") + count, room=F("room") + count)
        offer_waiting_tasks(rated.study_id, batch.stage)
