"""Who may come in to talk. Nobody does without a free task, and money for their wait."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q, Sum
from django.utils import timezone

from collection.models import Batch, Visit, Worker
from collection.work.assignments import give_up, lock_progress
from collection.work.claims import hold_of, may_take_more, resume_lapsed_hit
from collection.work.lobbies import Lobby
from collection.work.refusals import Refusal, refusal_in
from conversation.addresses import seat_path
from conversation.live.company import has_company
from conversation.live.locks import lock_room
from conversation.live.starting import free_tasks, start_talk
from conversation.live.times import PRESENT
from conversation.live.waits import can_pay_a_wait
from conversation.models import Seat, Setup
from conversation.partners.stops import model_refusal
from conversation.reported import refusal_after_reports

# Each of these costs the study money and gives it no talk, so one person can't repeat it without end.
MOST_WAITS_ALONE = MOST_PARTNERS_LEFT = MOST_PAID_FOR_NO_EXCHANGE = 2


def may_wait(setup: Setup, worker: Worker | None) -> bool:
    alone = setup.seats.filter(worker=worker, talk=None).aggregate(cents=Sum("wait_cents", default=0))
    has_had_enough = setup.wait_cents and alone["cents"] >= MOST_WAITS_ALONE * setup.wait_cents
    return not has_had_enough and can_pay_a_wait(setup)


def keeps_costing(setup: Setup, worker: Worker) -> bool:
    """Whether they keep leaving, or keep being paid in full with no reply: as when a friend leaves them."""
    if not setup.batch.reward_cents:
        return False
    had = list(setup.seats.filter(worker=worker, talk__isnull=False).values_list("outcome", "talk__said"))
    left = sum(outcome in Seat.BROKE_OFF for outcome, _ in had)
    cut_short = {Seat.Outcome.PARTNER_LEFT, Seat.Outcome.OUT_OF_TIME}
    unanswered = sum(outcome in cut_short and said < 2 for outcome, said in had)
    return left >= MOST_PARTNERS_LEFT or unanswered >= MOST_PAID_FOR_NO_EXCHANGE


def places_left(setup: Setup) -> int:
    """Counts the free tasks' places that nobody is waiting for. Those who have gone quiet keep nobody out."""
    since = timezone.now() - PRESENT
    here = setup.seats.filter(Q(seen_at__gte=since) | Q(joined_at__gte=since), state=Seat.State.WAITING)
    return setup.people * free_tasks(setup).count() - here.count()


def is_flooding(setup: Setup, network: str) -> bool:
    """Whether the network's newcomers have reached both their allowance and the number of places left."""
    newcomers = setup.seats.filter(state__in=Seat.LIVE, visit__network=network, visit__tasks_done=0)
    if not network or (count := newcomers.count()) < settings.NEWCOMERS_PER_NETWORK:
        return False
    return count >= places_left(setup)


class TalkLobby(Lobby):
    def refusal(self, batch: Batch, worker: Worker | None, network: str) -> Refusal | None:
        setup = batch.talk_setup
        if worker and worker.seats.filter(state__in=Seat.LIVE).exists():
            return Refusal.ALREADY_TALKING
        if refusal := refusal_after_reports(worker):
            return refusal
        if worker and keeps_costing(setup, worker):
            return Refusal.BLOCKED
        if not free_tasks(setup, [worker.pk] if worker else []).exists():
            may_come_back = setup.seats.filter(state=Seat.State.TALKING).exists()
            return Refusal.ALL_HELD if may_come_back else Refusal.NONE_LEFT
        if is_flooding(setup, network):
            return Refusal.CROWDED
        if setup.with_model:
            return model_refusal(setup)
        if places_left(setup) <= 0:
            refusal = Refusal.ALL_HELD
        elif not may_wait(setup, worker):
            refusal = Refusal.NO_PARTNER
        return None if refusal and has_company(setup, worker) else refusal

    @transaction.atomic
    def enter(self, visit: Visit) -> None:
        setup = lock_room(visit.batch.talk_setup.pk)
        lock_progress(visit)
        visit.batch = setup.batch
        if not may_take_more(visit) or self.page_for(visit) or refusal_in(visit):
            return
        resume_lapsed_hit(visit)
        if other := hold_of(visit.worker_id):  # As with any claim, it can be taken up again in its own visit.
            give_up(other)
        now, is_paid = timezone.now(), not setup.with_model and may_wait(setup, visit.worker)
        # Without money for a wait, there is only time to be paired with whoever is there.
        longest = timedelta(minutes=setup.wait_minutes) if is_paid and setup.wait_minutes else PRESENT
        seat = Seat(
            setup=setup,
            visit=visit,
            worker=visit.worker,
            joined_at=now,
            checked_at=now,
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
