"""Who in a waiting room could be someone's partner."""

from collections import defaultdict
from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone

from collection.db.prepared import prepared
from collection.models import Worker
from conversation.live.starting import free_tasks, topics_seen
from conversation.live.times import PRESENT
from conversation.models import Seat, Setup


@prepared
def present_in(setup_id: int, since: datetime) -> QuerySet[Seat, tuple[int, int, str, str, str]]:
    present = Seat.objects.filter(setup=setup_id, state=Seat.State.WAITING, seen_at__gte=since)
    return present.order_by("pk").values_list(
        "pk", "worker", "worker__platform_id", "worker__pay_to", "browser"
    )


def marks_of(platform_id: str, pay_to: str, browser: str) -> set[tuple[str, str]]:
    """Two people who share any of these may be one."""
    marks = {"id": platform_id, "pay": pay_to, "browser": browser}
    return {(kind, mark.casefold()) for kind, mark in marks.items() if mark}


def partners_for(setup: Setup, worker: Worker | None, browser: str = "") -> list[int]:
    """Lists the seats of those who are present, are someone else, and share a free topic. Oldest first."""
    own = marks_of(worker.platform_id, worker.pay_to, browser) if worker else set()
    present = present_in(setup.pk, timezone.now() - PRESENT)
    others = {worker_id: pk for pk, worker_id, *marks in present if not own & marks_of(*marks)}
    if not others:
        return []
    seen = defaultdict(set)
    for worker_id, topic in topics_seen(list(others)).values_list("worker", "talk__task__dialogue"):
        seen[worker_id].add(topic)
    # One more topic than anyone has seen is enough to hold one that is new to each.
    enough = 1 + max(map(len, seen.values()), default=0)
    free = set(free_tasks(setup, [worker.pk] if worker else []).values_list("dialogue", flat=True)[:enough])
    return [pk for worker_id, pk in others.items() if free - seen[worker_id]]


def has_company(setup: Setup, worker: Worker | None) -> bool:
    """Whether a newcomer would find a partner at once, after those whose pages are just loading."""
    waiting = setup.seats.filter(state=Seat.State.WAITING)
    loading = waiting.filter(seen_at=None, joined_at__gte=timezone.now() - PRESENT)
    return len(partners_for(setup, worker)) > loading.count()
