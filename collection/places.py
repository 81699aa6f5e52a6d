"""The only writer of the counters that say how much work is wanted, on offer and done.

A task has `places`, each of which is free, held, counted or withheld. A batch has the `capacity` in tasks
that it was launched for, and `room` for those that it still waits for.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from django.db.models import Exists, F, QuerySet, Sum
from django.db.models.functions import Least

from collection.db.bulk import insert_many, save_many
from collection.db.locks import require_lock
from collection.db.prepared import Update, prepared_update
from collection.models import Assignment, Batch, Task


def new_task(*, places: int, **fields: object) -> Task:
    """Returns an unsaved task with all of its places free."""
    return Task(places=places, free_places=places, **fields)


def resize_new_task(task: Task, places: int) -> None:
    task.places = task.free_places = places


def resize_tasks(tasks: QuerySet[Task], places: int) -> None:
    tasks.update(places=places, free_places=F("free_places") + places - F("places"))


@prepared_update
def shift_places(
    task_id: int, worker_id: int, first_task_id: int, *, places_taken: int, newly_counted: int
) -> Update:
    """Follows one assignment's change of status, unless no place is free or its worker would count twice."""
    task = Task.objects.filter(pk=task_id, free_places__gte=places_taken)
    if newly_counted > 0:
        counts = Assignment.objects.filter(
            worker=worker_id, first_task=first_task_id, status=Assignment.Status.COUNTED
        )
        task = task.filter(~Exists(counts))
    return task, {"free_places": F("free_places") - places_taken, "counted": F("counted") + newly_counted}


def count_work(work_by_task: Counter[int]) -> None:
    """Fills free places with counted work, in bulk. A negative number reopens places."""
    for count, tasks in grouped_by_count(work_by_task):
        tasks.update(free_places=F("free_places") - count, counted=F("counted") + count)


def withhold_place(tasks: QuerySet[Task]) -> int:
    """Takes one free place of each task off offer. Returns how many."""
    return tasks.update(free_places=F("free_places") - 1, withheld=F("withheld") + 1)


def offer_withheld(tasks: QuerySet[Task], count: int | None = None) -> None:
    """Frees this many withheld places of each task that has them, or else all."""
    freed = F("withheld") if count is None else count
    tasks.filter(withheld__gte=count or 1).update(
        free_places=F("free_places") + freed, withheld=F("withheld") - freed
    )


def grouped_by_count(counts: Counter[int]) -> Iterable[tuple[int, QuerySet[Task]]]:
    """Groups tasks by their number in `counts`, so that one query can change each group."""
    ids = defaultdict(list)
    for pk, count in counts.items():
        ids[count].append(pk)
    return ((count, Task.objects.filter(pk__in=some)) for count, some in ids.items())


def make_room(batch_id: int, count: int) -> None:
    """Lets the batch offer this many more tasks."""
    Batch.objects.filter(pk=batch_id).update(capacity=F("capacity") + count, room=F("room") + count)


def give_up_room(batch_id: int, count: int) -> None:
    """Stops the batch waiting for up to this many tasks."""
    freed = Least(F("room"), count)
    Batch.objects.filter(pk=batch_id).update(capacity=F("capacity") - freed, room=F("room") - freed)


def fill_room(batch: Batch, tasks: QuerySet[Task]) -> None:
    """Puts the first of these tasks on offer in the batch, as many as it has room for."""
    require_lock(study=batch.study_id)
    batch.room -= Task.objects.filter(pk__in=tasks.values("pk")[: batch.room]).update(batch=batch)
    batch.save(update_fields=["room"])


def offer_new_tasks(batch: Batch, dialogue_ids: Iterable[tuple[int]], places: int) -> None:
    """Fills room in the batch with a new task for each dialogue."""
    require_lock(study=batch.study_id)
    shared = {"study_id": batch.study_id, "batch": batch, "stage": batch.stage, "places": places}
    added = insert_many(Task, ["dialogue_id"], dialogue_ids, free_places=places, **shared)
    Batch.objects.filter(pk=batch.pk).update(room=F("room") - len(added))


def offer_own_tasks(batch: Batch, tasks: Sequence[Task]) -> None:
    """Stores new tasks that are made for this batch alone."""
    require_lock(study=batch.study_id)
    for task in tasks:
        task.batch = batch
    save_many(tasks)
    Batch.objects.filter(pk=batch.pk).update(capacity=F("capacity") + len(tasks))


def add_loaded_tasks(batch_id: int, count: int) -> None:
    """Notes tasks whose work was done elsewhere, and that the batch never offers."""
    Batch.objects.filter(pk=batch_id).update(capacity=F("capacity") + count)


def take_off_offer(tasks: QuerySet[Task], **changes: object) -> None:
    """Parts tasks from their batches, in whose capacity they stay. Withheld places become free."""
    tasks.update(batch=None, free_places=F("free_places") + F("withheld"), withheld=0, **changes)


def take_from_batches(tasks: QuerySet[Task]) -> None:
    """Takes tasks off offer, and out of their batches' capacity."""
    for batch_id, count in Counter(tasks.exclude(batch=None).values_list("batch", flat=True)).items():
        Batch.objects.filter(pk=batch_id).update(capacity=F("capacity") - count)
    take_off_offer(tasks)


def close_places(batch: Batch, places_per_task: int) -> None:
    """Takes all of a closing batch's tasks off offer, and notes how many places nobody filled."""
    require_lock(study=batch.study_id)
    free = batch.tasks.aggregate(places=Sum(F("free_places") + F("withheld"), default=0))["places"]
    unfilled = F("unfilled_places") + free + F("room") * places_per_task
    Batch.objects.filter(pk=batch.pk).update(room=0, unfilled_places=unfilled)
    if batch.traits.is_live:  # No other batch could take them.
        take_off_offer(batch.tasks.filter(assignments=None), withdrawn=True)
    take_off_offer(batch.tasks.all())


def replace_task(task: Task) -> None:
    """Withdraws a task, and gives its batch a fresh one. Paid places wait for money, as reopened ones do."""
    require_lock(study=task.study_id)
    take_off_offer(Task.objects.filter(pk=task.pk), withdrawn=True)
    same = {name: getattr(task, name) for name in ("study_id", "dialogue_id", "stage", "batch", "part")}
    fresh = new_task(places=task.places, **same)
    if task.batch and task.batch.reward_cents and not task.batch.channel_traits.pays_visits:
        fresh.free_places, fresh.withheld = 0, task.places
    fresh.save()
