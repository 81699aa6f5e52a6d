"""Which of a batch's tasks a worker may take, and which comes first."""

from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from collection.db.open_tasks import (
    OpenTask,
    Rules,
    fullest_task,
    lock_first_open_task,
    lock_shortest_cut,
    spoken_by,
    tasks_met_as_checks,
    tasks_new_to,
    work_in_the_way,
)
from collection.db.prepared import first
from collection.models import Assignment, Batch, Task, Worker

Status = Assignment.Status


class TaskSearch(NamedTuple):
    """One worker's search for a task in a batch. Before consent, the worker's id is 0."""

    batch_id: int
    worker_id: int
    rules: Rules
    conditions: list[str]  # The worker's own or, before their draw, all of the study's.
    prefers_new_contexts: bool

    @classmethod
    def of(cls, batch: Batch, worker: Worker | None, *, also_returned: bool = False) -> "TaskSearch":
        stage, study = batch.traits, batch.study
        has_other_role = worker and (worker.cohort if stage.rates else stage.has_cohort and worker.is_rater)
        has_sets = stage.has_cohort and study.inferences_per_question > 1
        rules = Rules(
            rates=stage.rates,
            has_other_role=bool(has_other_role),
            also_returned=also_returned,
            judges=stage.judges,
            has_cuts=study.has_cuts,
            once_per_context=has_sets and not stage.judges,
            has_talks=study.has_talks,
        )
        conditions = stage.conditions_in(study) or [""]
        if worker and worker.condition in conditions:
            conditions = [worker.condition]
        return cls(batch.pk, worker.pk if worker else 0, rules, conditions, has_sets and stage.judges)

    def open_conditions(self) -> list[str]:
        """Lists the conditions that have a task for the worker."""
        ids = (self.batch_id, self.worker_id)
        return [each for each in self.conditions if fullest_task(*ids, each, rules=self.rules, lock=False)]

    def has_open_task(self) -> bool:
        return bool(self.open_conditions())

    def lock_next_task(self, *, wait: bool) -> OpenTask | None:
        """Finds the next task of a worker who needs no draw, or has had it."""
        [condition] = self.conditions
        asker = (self.batch_id, self.worker_id, condition)
        # Replies to a second set of inferences would echo the worker's replies to the first.
        preferred = [self.rules._replace(once_per_context=True)] * self.prefers_new_contexts
        for rules in [*preferred, self.rules]:
            task = (
                lock_first_open_task(*asker, rules)
                if wait
                else first(fullest_task(*asker, rules=rules, lock=True))
            )
            if task and rules.has_cuts:  # Whoever took a longer cut first could never do the shorter ones.
                return first(lock_shortest_cut(*asker, task.dialogue_id, rules=rules)) or task
            if task:
                return task
        return None

    def holds_in_their_way(self) -> QuerySet[Assignment]:
        theirs = tasks_new_to(self.batch_id, self.worker_id, self.rules).filter(condition__in=self.conditions)
        return Assignment.objects.filter(Exists(theirs.filter(pk=OuterRef("task"))), status=Status.HELD)


def has_worked_on(task: Task, batch: Batch, worker: Worker) -> bool:
    if Task.objects.filter(pk=task.first_task_id, pk__in=tasks_met_as_checks(worker.pk)).exists():
        return True
    if batch.study.has_talks and Task.objects.filter(spoken_by(worker.pk), pk=task.pk).exists():
        return True
    in_the_way = work_in_the_way(worker.pk, TaskSearch.of(batch, worker).rules)
    return in_the_way is not None and Task.objects.filter(Exists(in_the_way), pk=task.pk).exists()
