"""The queries for the tasks that a worker may take."""

from functools import reduce
from operator import or_
from typing import Any, NamedTuple, TypedDict, TypeVar

from django.db.models import BigIntegerField, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django_stubs_ext import WithAnnotations

from collection.db.prepared import prepared
from collection.models import Assignment, Dialogue, Task
from collection.models.stages import stages_with

Status = Assignment.Status
Row = TypeVar("Row")


class History(TypedDict):
    had_before: bool  # The worker once held the task.


OpenTask = WithAnnotations[Task, History]


class Rules(NamedTuple):
    """All that shapes the query for a worker's tasks."""

    rates: bool
    has_other_role: bool
    also_returned: bool
    judges: bool
    has_cuts: bool
    once_per_context: bool  # A worker who has written for a context gets no other task on it.
    has_talks: bool = False


def conversation_of(dialogue: str, reference: type[F] = F) -> Coalesce:
    """The key that the dialogue at this path shares with the other cuts of its conversation."""
    return Coalesce(reference(f"{dialogue}__cut_of"), reference(dialogue), output_field=BigIntegerField())


def versions_of(dialogue: str, reference: type[F] = F) -> Coalesce:
    """The key that the dialogue at this path shares with all cuts of all its versions."""
    return Coalesce(reference(f"{dialogue}__replaces"), conversation_of(dialogue, reference))


def work_in_the_way(worker_id: int, rules: Rules) -> QuerySet[Assignment] | None:
    """Finds the worker's work that bars them from the outer query's task, if any rule can."""
    bars = []
    if rules.has_other_role:  # Nobody both writes for a conversation and rates it.
        bars.append(
            Q(task__stage__in=stages_with(has_cohort=True) if rules.rates else stages_with(rates=True))
        )
    if rules.once_per_context:
        bars.append(Q(task__dialogue=OuterRef("dialogue"), submitted_at__isnull=False))
    work = Assignment.objects.filter(worker=worker_id)
    if not rules.has_cuts:
        return work.filter(reduce(or_, bars), task__dialogue=OuterRef("dialogue")) if bars else None
    # A longer cut holds a shorter one's original reply. A task that is still open can be looked at again.
    base_turn = OuterRef("dialogue__base_turn")
    bars.append(Q(task__dialogue__base_turn__gt=base_turn))
    bars.append(Q(task__dialogue__base_turn__lt=base_turn, status__in=[Status.HELD, Status.EXPIRED]))
    work = work.alias(conversation=versions_of("task__dialogue"))
    return work.filter(reduce(or_, bars), conversation=versions_of("dialogue", OuterRef))


def tasks_met_as_checks(worker_id: int) -> QuerySet[Assignment, Any]:
    work = Assignment.objects.filter(
        worker=worker_id, planted__inference__assignment__next_task__isnull=False
    )
    return work.values("planted__inference__assignment__next_task")


def spoken_by(worker_id: int) -> Q:
    """Selects the tasks on a dialogue that the worker spoke in. They know what was meant."""
    return Q(dialogue__spoken_in__in=Assignment.objects.filter(worker=worker_id).values("task"))


def tasks_new_to(batch_id: int, worker_id: int, rules: Rules) -> QuerySet[Task]:
    may_retake = [Status.EXPIRED, Status.VOID, *([Status.RETURNED] if rules.also_returned else [])]
    had = Assignment.objects.filter(worker=worker_id).exclude(status__in=may_retake).values("first_task")
    tasks = Task.objects.alias(first=Coalesce("adds_to", "pk", output_field=BigIntegerField()))
    # NOT IN is one pass over the worker's work. With NOT EXISTS, PostgreSQL may make a pass for each task.
    tasks = tasks.filter(batch=batch_id).exclude(first__in=had)
    if rules.judges:  # A task whose place has reopened may hold an inference that they met as a check.
        tasks = tasks.exclude(first__in=tasks_met_as_checks(worker_id))
    if rules.has_talks:
        tasks = tasks.exclude(spoken_by(worker_id))
    in_the_way = work_in_the_way(worker_id, rules)
    return tasks if in_the_way is None else tasks.filter(~Exists(in_the_way))


def open_tasks(batch_id: int, worker_id: int, condition: str, rules: Rules) -> QuerySet[OpenTask]:
    held = Assignment.objects.filter(worker=worker_id, first_task=OuterRef("first"))
    tasks = tasks_new_to(batch_id, worker_id, rules).filter(condition=condition, free_places__gt=0)
    return tasks.annotate(had_before=Exists(held))


@prepared
def fullest_task(
    batch_id: int, worker_id: int, condition: str, *, rules: Rules, lock: bool
) -> QuerySet[OpenTask]:
    """Finds the open task with the fewest free places, so that a study stopped early has whole records."""
    tasks = open_tasks(batch_id, worker_id, condition, rules).order_by("free_places", "pk")
    return (tasks.select_for_update(no_key=True, skip_locked=True, of=["self"]) if lock else tasks)[:1]


@prepared
def lock_shortest_cut(
    batch_id: int, worker_id: int, condition: str, dialogue_id: int, *, rules: Rules
) -> QuerySet[OpenTask]:
    """Finds the open task on the shortest cut of this dialogue's conversation."""
    first = Dialogue.objects.filter(pk=dialogue_id).values_list(
        Coalesce("cut_of", "pk", output_field=BigIntegerField())
    )[:1]
    cuts = Dialogue.objects.filter(Q(pk=Subquery(first)) | Q(cut_of=Subquery(first)))
    tasks = open_tasks(batch_id, worker_id, condition, rules).filter(dialogue__in=cuts)
    in_order = tasks.order_by("dialogue__base_turn", "free_places", "pk")
    return in_order.select_for_update(no_key=True, skip_locked=True, of=["self"])[:1]


def lock_first_open_task(batch_id: int, worker_id: int, condition: str, rules: Rules) -> OpenTask | None:
    """Waits for tasks that others have locked. Going by id, as all who wait do, can't deadlock."""
    return lock_first(open_tasks(batch_id, worker_id, condition, rules))


def lock_first(tasks: QuerySet[Task, Row]) -> Row | None:
    return tasks.order_by("pk").select_for_update(no_key=True, of=["self"]).first()
