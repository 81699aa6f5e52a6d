"""The queries for the tasks that a worker may take."""

from typing import Any, NamedTuple, TypedDict

from django.db.models import BigIntegerField, Exists, OuterRef, QuerySet
from django.db.models.functions import Coalesce
from django_stubs_ext import WithAnnotations

from collection.db.prepared import prepared
from collection.models import Assignment, Task
from collection.models.stages import stages_with

Status = Assignment.Status


class History(TypedDict):
    had_before: bool  # The worker once held the task.


class Rules(NamedTuple):
    """All that shapes the query for a worker's tasks."""

    rates: bool
    has_other_role: bool
    also_returned: bool
    judges: bool


def in_other_role(worker_id: int, dialogue: Any, *, rates: bool) -> QuerySet[Assignment]:
    """Finds the work that bars a worker from a dialogue: nobody both writes for one and rates it."""
    other = stages_with(has_cohort=True) if rates else stages_with(rates=True)
    return Assignment.objects.filter(task__stage__in=other, worker=worker_id, task__dialogue=dialogue)


def tasks_met_as_checks(worker_id: int) -> QuerySet[Assignment, Any]:
    work = Assignment.objects.filter(
        worker=worker_id, planted__inference__assignment__next_task__isnull=False
    )
    return work.values("planted__inference__assignment__next_task")


def tasks_new_to(batch_id: int, worker_id: int, rules: Rules) -> QuerySet[Task]:
    may_retake = [Status.EXPIRED, Status.VOID, *([Status.RETURNED] if rules.also_returned else [])]
    had = Assignment.objects.filter(worker=worker_id).exclude(status__in=may_retake).values("first_task")
    tasks = Task.objects.alias(first=Coalesce("adds_to", "pk", output_field=BigIntegerField()))
    # NOT IN is one pass over the worker's work. With NOT EXISTS, PostgreSQL may make a pass for each task.
    tasks = tasks.filter(batch=batch_id).exclude(first__in=had)
    if rules.judges:  # A task whose place has reopened may hold an inference that they met as a check.
        tasks = tasks.exclude(first__in=tasks_met_as_checks(worker_id))
    if rules.has_other_role:
        return tasks.filter(~Exists(in_other_role(worker_id, OuterRef("dialogue"), rates=rules.rates)))
    return tasks


def open_tasks(batch_id: int, worker_id: int, rules: Rules) -> QuerySet[WithAnnotations[Task, History]]:
    held = Assignment.objects.filter(worker=worker_id, first_task=OuterRef("first"))
    tasks = tasks_new_to(batch_id, worker_id, rules).filter(free_places__gt=0)
    return tasks.annotate(had_before=Exists(held))


@prepared
def fullest_task(
    batch_id: int, worker_id: int, *, rules: Rules, lock: bool
) -> QuerySet[WithAnnotations[Task, History]]:
    """Finds the open task with the fewest free places, so that a study stopped early has whole records."""
    tasks = open_tasks(batch_id, worker_id, rules).order_by("free_places", "pk")
    return (tasks.select_for_update(no_key=True, skip_locked=True) if lock else tasks)[:1]


def lock_first_open_task(
    batch_id: int, worker_id: int, rules: Rules
) -> WithAnnotations[Task, History] | None:
    """Waits for tasks that others have locked. Going by id, as all who wait do, can't deadlock."""
    return open_tasks(batch_id, worker_id, rules).order_by("pk").select_for_update(no_key=True).first()
