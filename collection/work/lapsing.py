"""Giving the place of an overdue or idle hold to a worker who finds no other.

A hold on a paid link keeps its money through a grace period. Its place goes to someone else meanwhile only
if the batch can pay them both.
"""

from django.utils import timezone

from collection.db.locks import lock, unless_held_up
from collection.db.queries import overdue_holds
from collection.models import Assignment, Batch
from collection.pay.budget import spare_cents
from collection.work.assignments import is_over, move
from collection.work.eligibility import TaskSearch
from collection.work.flood_limits import hold_to_take_back

Status = Assignment.Status


def has_money_to_spare(batch_id: int) -> bool:
    """Whether a paid link batch can pay for one task more than it has committed to."""
    batch = Batch.objects.select_related("study").get(pk=batch_id)
    return spare_cents(batch.study, batch) >= batch.unit_cost_cents


def can_lose_its_place(hold: Assignment) -> bool:
    if not hold.keeps_pay or is_over(hold):
        return True
    # A hold on a task that its batch no longer offers is already committed apart from the place.
    return hold.task.batch_id != hold.visit.batch_id or has_money_to_spare(hold.visit.batch_id)


def hold_to_free(search: TaskSearch, network: str) -> Assignment | None:
    """Finds a hold whose place could go to this worker: one that is overdue, or idle in a flood."""
    now, hold = timezone.now(), None
    if overdue_holds(now, now):  # There seldom are any, in their grace or not, and the full query is slow.
        hold = search.holds_in_their_way().filter(expires_at__lte=now).order_by("expires_at").first()
    hold = hold or hold_to_take_back(search, network)
    return hold if hold and can_lose_its_place(hold) else None


@unless_held_up()
def free_place(seen: Assignment) -> None:
    """Reopens a hold's place, unless the hold has been renewed since it was seen. Its money stays."""
    lock(study=seen.task.study_id, workers=seen.worker_id)
    hold = Assignment.objects.filter(pk=seen.pk, status=Status.HELD, expires_at=seen.expires_at).first()
    if hold and can_lose_its_place(hold):
        hold.keeps_pay &= not is_over(hold)
        move(hold, Status.EXPIRED)
