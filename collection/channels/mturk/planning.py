"""Which HITs a batch needs: one for each unfinished task or, where workers may not choose a task, tickets.

A ticket is a HIT that names no task. Its worker gets the next one that our own rules give them.
"""

from collections import defaultdict

from django.db.models import F, QuerySet, Sum

from collection.models import Batch, Hit, Visit
from collection.models.tasks import UNFINISHED
from collection.pay.budget import note_shortfall, reserve

MOST_ASSIGNMENTS = 9  # A HIT made with fewer than ten can never reach ten.


def sells_tickets(batch: Batch) -> bool:
    """Whether a draw, a partner or the order of cuts decides a task. A batch keeps to its first HIT's way."""
    if earlier := batch.hits.first():
        return earlier.task_id is None
    return bool(batch.traits.conditions_in(batch.study)) or batch.study.has_cuts or batch.traits.is_live


def places_to_fill(batch: Batch) -> int:
    lacking = Sum(F("places") - F("counted"), default=0)
    places: int = batch.tasks.filter(UNFINISHED).aggregate(places=lacking)["places"]
    return places


def unsold_tickets(batch: Batch) -> QuerySet[Hit]:
    """Those that are on offer come first, since a lapsed one needs its money anew."""
    return batch.hits.filter(submitted=0).order_by("lapsed", "pk")


def needed_hits(batch: Batch) -> set[int]:
    if sells_tickets(batch):
        return set(unsold_tickets(batch).values_list("pk", flat=True)[: places_to_fill(batch)])
    return set(batch.hits.filter(task__in=batch.tasks.filter(UNFINISHED)).values_list("pk", flat=True))


def assignments_bought(batch: Batch) -> int:
    """Counts the assignments that the batch may have to pay for. A lapsed HIT gets more only if needed."""
    needed, hits = needed_hits(batch), batch.hits.values_list("pk", "lapsed", "submitted", "wanted")
    bought = sum(
        submitted if lapsed and pk not in needed else wanted for pk, lapsed, submitted, wanted in hits
    )
    return bought - batch.visits.filter(state=Visit.State.REJECTED).count()


def plan_hits(batch: Batch) -> str:
    """Writes down the assignments that tasks lack, as far as the money goes. Returns what held it up."""
    bought = assignments_bought(batch) if batch.tasks.filter(UNFINISHED).exists() else 0
    reserve(batch, bought * batch.unit_cost_cents)  # A batch that had settled gave up its unused money.
    needed = (plan_tickets if sells_tickets(batch) else plan_named_tasks)(batch, bought)
    return note_shortfall(batch, needed * batch.unit_cost_cents)


def plan_named_tasks(batch: Batch, needed: int) -> int:
    """Adds to the assignments that are needed so far, and returns their new number."""
    hits_by_task = defaultdict(list)
    for hit in batch.hits.order_by("pk"):
        hits_by_task[hit.task_id].append(hit)
    for task in batch.tasks.filter(UNFINISHED).order_by("pk"):
        hits = hits_by_task[task.pk]
        lacking = task.places - task.counted - sum(hit.wanted - hit.submitted for hit in hits)
        if lacking <= 0 or any(hit.wanted > hit.published for hit in hits):
            continue
        needed += lacking
        if not reserve(batch, needed * batch.unit_cost_cents):
            continue
        if hits and hits[-1].wanted + lacking <= MOST_ASSIGNMENTS:
            Hit.objects.filter(pk=hits[-1].pk).update(wanted=hits[-1].wanted + lacking)
        else:
            batch.hits.create(task=task, wanted=lacking)
    return needed


def plan_tickets(batch: Batch, needed: int) -> int:
    """Adds a ticket for each place that has none, and returns the assignments that are needed in all."""
    lacking = max(0, places_to_fill(batch) - unsold_tickets(batch).count())
    for number in range(1, lacking + 1):
        if not reserve(batch, (needed + number) * batch.unit_cost_cents):
            break
        # MTurk gives a worker each HIT once, so a larger one could shut out the last who have a task left.
        batch.hits.create(wanted=1)
    return needed + lacking
