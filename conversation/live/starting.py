"""Choosing a task for a talk, and starting it."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Count, F, QuerySet
from django.utils import timezone

from collection.db.open_tasks import lock_first
from collection.lib.text import short_hash
from collection.models import Task
from collection.work.claims import hold_place
from conversation.live.times import TO_ARRIVE
from conversation.live.waits import pay_for_wait
from conversation.models import Partner, Seat, Setup, Talk
from conversation.scenes import scene_of


def topics_seen(worker_ids: Sequence[int]) -> QuerySet[Seat]:
    """Finds the seats in which they have read a scene. Next time they could be on its other side."""
    return Seat.objects.filter(worker__in=worker_ids, has_arrived=True, talk__isnull=False)


def free_tasks(setup: Setup, worker_ids: Sequence[int] = ()) -> QuerySet[Task]:
    """Finds the tasks with all their places free, on topics that are new to these workers."""
    had = topics_seen(worker_ids).values("talk__task__dialogue")
    tasks = Task.objects.filter(batch=setup.batch_id, free_places__gt=0, talk=None, dialogue__withdrawn=False)
    return tasks.filter(free_places=F("places")).exclude(dialogue__in=had).order_by("pk")


def in_drawn_order(setup: Setup, worker_id: int) -> list[Partner]:
    """Puts first the partners that the worker has met least, then the least met of all. Ties are drawn.

    A talk that broke off counts too. Else a partner whom people often leave would get most of the newcomers.
    """
    if len(partners := list(setup.partners.all())) == 1:
        return partners
    theirs, everyones = (
        Counter(dict(talks.values_list("partner").annotate(Count("pk"))))
        for talks in (setup.talks.filter(seats__worker=worker_id), setup.talks.all())
    )
    draw = f"{setup.batch.study.seed} {setup.batch.key} {everyones.total()}"
    return sorted(
        partners,
        key=lambda each: (theirs[each.pk], everyones[each.pk], short_hash([draw, each.number])),
    )


def start_talk(setup: Setup, seats: list[Seat]) -> Talk | None:
    """Gives these people a talk, if a task is free for them. They are locked, and hold no other task."""
    tasks = free_tasks(setup, [each.worker_id for each in seats])
    for partner in in_drawn_order(setup, seats[0].worker_id):
        if task := lock_first(tasks.filter(part=partner.number)):
            break
    else:
        return None
    now = timezone.now()
    talk = Talk.objects.create(
        study_id=task.study_id,
        setup=setup,
        partner=partner,
        task=task,
        **scene_of(task.dialogue, setup)._asdict(),
        started_at=now,
        checked_at=now,
        deadline=now + TO_ARRIVE,
        closes_at=now + timedelta(minutes=setup.batch.terms.hold_minutes),
    )
    # Who has waited longer must not decide who plays which role.
    in_order = sorted(seats, key=lambda each: short_hash([task.pk, each.worker.pseudonym]))
    for side, seat in enumerate(in_order):
        pay_for_wait(seat, now)
        seat.assignment = hold_place(task, seat.visit, may_have_held=False)
        seat.talk, seat.side, seat.state = talk, side, Seat.State.TALKING
        seat.save()
    return talk
