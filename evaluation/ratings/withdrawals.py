"""A round rates only what is in the data set. A context leaves it when one of its items does."""

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from collection.batches.removal import take_from_batches
from collection.db.locks import lock
from collection.models import Batch, Study, Task
from collection.models.tasks import UNFINISHED
from collection.tasks.offering import offer_waiting_tasks
from evaluation.models import Item, Round
from quality.verdicts import exported_responses, kept_inferences


def items_out_of_the_data_set(study: Study) -> QuerySet[Item]:
    response_is_in = Exists(exported_responses(study).filter(pk=OuterRef("response")))
    inference_is_in = Exists(kept_inferences(study).filter(pk=OuterRef("inference")))
    return Item.objects.filter(
        Q(~response_is_in, response__isnull=False) | Q(~inference_is_in, inference__isnull=False),
        round__study=study,
    )


def withdraw_contexts(tasks: QuerySet[Task]) -> None:
    ids = [task.pk for task in lock(tasks=tasks).tasks]
    take_from_batches(Task.objects.filter(UNFINISHED, pk__in=ids))
    Task.objects.filter(pk__in=ids).update(withdrawn=True)


def follow_the_data_set(study_id: int) -> None:
    for rated in Round.objects.filter(study=study_id).select_related("study"):
        with transaction.atomic():
            lock(study=study_id)
            tasks = Task.objects.filter(study=study_id, round=rated.number)
            out = items_out_of_the_data_set(rated.study).filter(round=rated).values("task")
            withdraw_contexts(tasks.filter(withdrawn=False, pk__in=out))
            # A context that has lost an item to an erasure never comes back.
            whole = tasks.filter(withdrawn=True).alias(size=Count("items")).filter(size=len(rated.systems))
            reinstate(rated, list(whole.exclude(pk__in=out).values_list("pk", flat=True)))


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
