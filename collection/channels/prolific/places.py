"""How many people to recruit, when each does several tasks and no task twice."""

from collections import Counter
from collections.abc import Iterable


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
