"""Who may come in to talk. Nobody does without a free task, and money for their wait."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from collection.models import Batch, Visit, Worker
from collection.work.assignments import lock_progress
from collection.work.claims import may_take_more
from collection.work.lobbies import Lobby
from collection.work.refusals import Refusal, refusal_in
from conversation.addresses import seat_path
from conversation.live.locks import lock_room
from conversation.live.starting import free_tasks, start_talk
from conversation.live.times import PRESENT
from conversation.live.waits import can_pay_a_wait
from conversation.models import Seat, Setup

# Each of these costs the study money and gives it no talk, so one person can't repeat it without end.
MOST_WAITS_ALONE = MOST_PARTNERS_LEFT = 2


def has_company(setup: Setup) -> bool:
    """Whether someone who is present lacks a partner, so that a newcomer wouldn't have to wait."""
    waiting = setup.seats.filter(state=Seat.State.WAITING)
    present = waiting.filter(seen_at__gte=timezone.now() - PRESENT)
    return waiting.count() % 2 == 1 and present.exists()


def may_wait(setup: Setup, worker: Worker | None) -> bool:
    alone = setup.seats.filter(worker=worker, talk=None).aggregate(cents=Sum("wait_cents", default=0))
    has_had_enough = setup.wait_cents and alone["cents"] >= MOST_WAITS_ALONE * setup.wait_cents
    return not has_had_enough and can_pay_a_wait(setup)


def keeps_leaving(setup: Setup, worker: Worker | None) -> bool:
    left = setup.seats.filter(worker=worker, outcome__in=Seat.BROKE_OFF)
    return bool(setup.batch.reward_cents) and left.count() >= MOST_PARTNERS_LEFT


class TalkLobby(Lobby):
    def refusal(self, batch: Batch, worker: Worker | None) -> Refusal | None:
        setup = batch.talk_setup
        if keeps_leaving(setup, worker):
            return Refusal.NONE_LEFT
        if worker and worker.seats.filter(state__in=Seat.LIVE).exists():
            return Refusal.ALL_HELD
        others = setup.seats.filter(state__in=Seat.LIVE)
        if not free_tasks(setup, [worker.pk] if worker else []).exists():
            return Refusal.ALL_HELD if others.exists() else Refusal.NONE_LEFT
        if setup.with_model:
            return None
        if others.filter(state=Seat.State.WAITING).count() >= setup.people * free_tasks(setup).count():
            return Refusal.ALL_HELD
        return None if may_wait(setup, worker) or has_company(setup) else Refusal.NO_PARTNER

    @transaction.atomic
    def enter(self, visit: Visit) -> None:
        setup = visit.batch.talk_setup = lock_room(visit.batch.talk_setup.pk)
        lock_progress(visit)
        visit.batch = setup.batch
        if not may_take_more(visit) or self.page_for(visit) or refusal_in(visit):
            return
        now, is_paid = timezone.now(), may_wait(setup, visit.worker)
        # Without money for a wait, there is only time to be paired with whoever is there.
        longest = timedelta(minutes=setup.wait_minutes) if is_paid and setup.wait_minutes else PRESENT
        seat = Seat(
            setup=setup,
            visit=visit,
            worker=visit.worker,
            joined_at=now,
            waits_until=now + longest,
            wait_cents=setup.wait_cents * is_paid,
        )
        if setup.with_model:
            start_talk(setup, [seat])
        else:
            seat.save()

    def page_for(self, visit: Visit) -> str:
        seat = visit.seats.exclude(state=Seat.State.CLOSED).first()
        return seat_path(seat) if seat else ""
