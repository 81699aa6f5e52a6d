"""How many people a batch has work for, when each does several tasks of one condition and no task twice."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from collection.models import Assignment, Batch, Visit
from collection.models.work import CHECK_TRIES
from collection.tasks.offering import more_to_come

TIME_TO_READ = timedelta(minutes=15)  # How long someone who is drawn may take to start, and still count.


def is_reading() -> Q:
    """Selects the workers who have been drawn into a condition, and may yet start their first task."""
    return Q(cohort=None, failed_checks__lt=CHECK_TRIES, drawn_at__gt=timezone.now() - TIME_TO_READ)


def take_tasks(tasks_by_free_places: Counter[int], quota: int) -> int:
    """One worker takes the fullest tasks, as claims hand them out. Returns how many they got."""
    taken = 0
    for free in sorted(+tasks_by_free_places):
        count = min(tasks_by_free_places[free], quota - taken) if free else 0
        tasks_by_free_places[free] -= count
        tasks_by_free_places[free - 1] += count
        taken += count
    return taken


def people_needed(free_places: Iterable[int], quota: int, *, at_work: Iterable[int], only_full: bool) -> int:
    """`at_work` has the tasks that each current participant may still take."""
    tasks = Counter(free_places)
    for remaining in at_work:
        take_tasks(tasks, remaining)
    people = 0
    while take_tasks(tasks, quota) >= (quota if only_full else 1):
        people += 1
    return people


def people_by_condition(
    batch: Batch, under_way: QuerySet[Visit], starting: Iterable[str] = ()
) -> dict[str, int]:
    """Counts the newcomers that each condition has work for, once these visits have had their tasks.

    `starting` has the condition of each person whose visit is about to begin.
    """
    quota, has_conditions = batch.terms.tasks_per_visit or 1, batch.traits.conditions_in(batch.study)
    free_places, at_work = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    held = Count("assignments", filter=Q(assignments__status=Assignment.Status.HELD))
    visits = under_way.filter(finished_at=None).annotate(held=held).order_by("pk")
    for condition, done, holding in visits.values_list("worker__condition", "tasks_done", "held"):
        at_work[condition if has_conditions else ""].append(max(0, quota - done - holding))
    for condition in starting:
        at_work[condition].append(quota)
    for condition, free in batch.tasks.filter(free_places__gt=0).values_list("condition", "free_places"):
        free_places[condition].append(free)
    only_full = more_to_come(batch)  # A short visit is paid in full, so none is wanted while more may come.
    return {
        condition: people_needed(places, quota, at_work=at_work[condition], only_full=only_full)
        for condition, places in free_places.items()
    }


def short_of_people(batch: Batch, conditions: Sequence[str]) -> Sequence[str]:
    """Leaves out the conditions whose open tasks are spoken for by visits under way, unless all are.

    A platform's visit is paid in full however few tasks it gets, and its places are counted by condition.
    """
    if batch.tasks_per_unit == 1:
        return conditions
    under_way = batch.visits.filter(state__in=[Visit.State.WORKING, Visit.State.UNVERIFIED])
    at_the_check = batch.study.workers.filter(is_reading(), visits=None).values_list("condition", flat=True)
    people = people_by_condition(batch, under_way, at_the_check)
    return [each for each in conditions if people.get(each)] or conditions
