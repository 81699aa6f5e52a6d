"""What keeps a running batch of talks from going on."""

from collections.abc import Iterator

from collection.models import Batch
from collection.pay.allowance import allowance_left
from conversation.live.starting import free_tasks
from conversation.models import Seat, Setup
from conversation.partners.stops import GOES_ON, problem_of, runs_not_closed

LONELY_WAITS = 3


def problems_of(batch: Batch, *, recruits: bool) -> Iterator[tuple[str, str]]:
    """Yields each stall's code, and what follows the batch's name in its sentence."""
    setup = batch.talk_setup
    if run := runs_not_closed().filter(setup=setup).exclude(stop__in=GOES_ON).first():
        yield f"model_{run.stop}", f"was paused. {problem_of(run)}"
    if setup.with_model or not recruits or not free_tasks(setup).exists():
        return
    if allowance_left(batch) < setup.wait_cents:
        yield "no_money_to_wait", "has used up its money for waiting, so nobody can wait for a partner."
    elif keep_waiting_alone(setup):
        yield "waiting_alone", f"pairs nobody: the last {LONELY_WAITS} waits ended without a partner."


def keep_waiting_alone(setup: Setup) -> bool:
    over = setup.seats.exclude(state=Seat.State.WAITING).exclude(outcome=Seat.Outcome.STOPPED_WAITING)
    latest = over.order_by("-pk").values_list("outcome", flat=True)[:LONELY_WAITS]
    return list(latest) == [Seat.Outcome.NO_PARTNER] * LONELY_WAITS
