"""A round rates only what is in the data set. A context leaves it when one of its items does."""

from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from collection.db.locks import lock
from collection.lib.chunks import IDS_PER_QUERY, in_chunks
from collection.models import Batch, Task
from collection.models.tasks import UNFINISHED
from collection.places import make_room, take_from_batches
from collection.tasks.offering import offer_waiting_tasks
from evaluation.models import Item, Round
from evaluation.models.matches import guesses_in_data_set
from evaluation.ratings.systems import collected_systems, responses_of
from quality.verdicts import kept_inferences


def items_out_of_the_data_set(rated: Round) -> list[int]:
    """Finds the items whose answer has left the data set or, for a condition, its replies."""
    if rated.is_about_matches:
        standing = {each.task for each in guesses_in_data_set(rated.study_id)}
        rows = rated.items.values_list("pk", "dialogue__spoken_in", "told_in__spoken_in")
        return [pk for pk, *tasks in rows if not standing.issuperset(tasks)]
    # The answers are named by id. Given a subquery, PostgreSQL reads the whole data set.
    sources: list[tuple[Q, str, QuerySet[Any]]] = [(Q(), "inference", kept_inferences(rated.study))]
    for system in set(rated.systems).intersection(collected_systems(rated.study)):
        replies = responses_of(rated.study, system)
        sources += [
            (Q(system=system), "response", replies),
            (Q(other_system=system), "other_response", replies),
        ]
    out = []
    for whose, name, answers in sources:
        items = rated.items.filter(whose, **{f"{name}__isnull": False}).values_list("pk", name)
        for some in in_chunks(items, IDS_PER_QUERY):
            found = set(answers.filter(pk__in=[answer for _, answer in some]).values_list("pk", flat=True))
            out += [pk for pk, answer in some if answer not in found]
    return out


def withdraw_contexts(tasks: QuerySet[Task], state: str = Item.State.OUT) -> None:
    ids = [task.pk for task in lock(tasks=tasks).tasks]
    take_from_batches(Task.objects.filter(UNFINISHED, pk__in=ids))
    Task.objects.filter(pk__in=ids).update(withdrawn=True)
    Item.objects.filter(task__in=ids).update(state=state)


def follow_the_data_set(study_id: int) -> None:
    for rated in Round.with_deleted.filter(study=study_id).select_related("study"):
        if not rated.is_about_matches and set(rated.systems).isdisjoint(collected_systems(rated.study)):
            continue
        with transaction.atomic():
            lock(study=study_id)
            out = rated.items.filter(pk__in=items_out_of_the_data_set(rated))
            leaving = out.filter(state=Item.State.IN)
            withdraw_contexts(Task.objects.filter(pk__in=leaving.values("task")))
            leaving.update(state=Item.State.OUT)
            still_out = Q(pk__in=out.values("pk")) | Q(task__in=out.exclude(task=None).values("task"))
            back = rated.items.filter(state=Item.State.OUT).exclude(still_out)
            task_ids = list(back.exclude(task=None).values_list("task", flat=True))
            back.update(state=Item.State.IN)
            reinstate(rated, task_ids)


def reinstate(rated: Round, task_ids: list[int]) -> None:
    """Brings tasks back into an unpaid batch. Paid ones wait for a launch, which asks for the money."""
    tasks = Task.objects.filter(pk__in=task_ids)
    tasks.update(withdrawn=False)
    unpaid = rated.study.batches.filter(round=rated.number, reward_cents=0)
    running = unpaid.exclude(status=Batch.Status.CLOSED)
    if (count := tasks.filter(UNFINISHED).count()) and (batch := running.last()):
        make_room(batch.pk, count)
        offer_waiting_tasks(rated.study_id, batch.stage)
