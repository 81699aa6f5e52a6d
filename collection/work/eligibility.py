"""Which of a batch's tasks a worker may take, and which comes first."""

from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet
from django_stubs_ext import WithAnnotations

from collection.db.open_tasks import (
    History,
    Rules,
    fullest_task,
    in_other_role,
    lock_first_open_task,
    tasks_met_as_checks,
    tasks_new_to,
)
from collection.db.prepared import first
from collection.models import Assignment, Batch, Task, Worker

Status = Assignment.Status


class TaskSearch(NamedTuple):
    """One worker's search for a task in a batch. Before consent, the worker's id is 0."""

    batch_id: int
    worker_id: int
    rules: Rules

    @classmethod
    def of(cls, batch: Batch, worker: Worker | None, *, also_returned: bool = False) -> "TaskSearch":
        stage = batch.traits
        has_other_role = worker and (worker.cohort if stage.rates else stage.has_cohort and worker.is_rater)
        rules = Rules(stage.rates, bool(has_other_role), also_returned, stage.judges)
        return cls(batch.pk, worker.pk if worker else 0, rules)

    def has_open_task(self) -> bool:
        return bool(fullest_task(self.batch_id, self.worker_id, rules=self.rules, lock=False))

    def lock_next_task(self, *, wait: bool) -> WithAnnotations[Task, History] | None:
        if not wait:
            return first(fullest_task(self.batch_id, self.worker_id, rules=self.rules, lock=True))
        return lock_first_open_task(*self)

    def holds_in_their_way(self) -> QuerySet[Assignment]:
        on_such_a_task = Exists(tasks_new_to(*self).filter(pk=OuterRef("task")))
        return Assignment.objects.filter(on_such_a_task, status=Status.HELD)


def has_worked_on(task: Task, batch: Batch, worker: Worker) -> bool:
    rules = TaskSearch.of(batch, worker).rules
    if Task.objects.filter(pk=task.first_task_id, pk__in=tasks_met_as_checks(worker.pk)).exists():
        return True
    return rules.has_other_role and in_other_role(worker.pk, task.dialogue_id, rates=rules.rates).exists()
