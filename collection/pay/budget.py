"""What a study may still spend. Money is set aside before anything is offered or promised."""

from django.db import transaction
from django.db.models import F, Q, Sum

from collection.db.locks import lock_study
from collection.lib.errors import ReflectError
from collection.lib.money import format_money
from collection.models import Assignment, Batch, Payment, Study, Visit
from collection.stages import STAGES

NOT_SPENT = [Payment.State.CANCELLED, Payment.State.REFUSED]
OVER_BUDGET = (
    "More places are needed than the confirmed total pays for. "
    "Set or raise the study's budget, or close this batch and launch again."
)


def committed_cents(study: Study) -> int:
    """Everything spent, owed or on offer, fees included."""
    batches = study.batches.annotate(
        tasks_done=Sum("visits__tasks_done", filter=Q(channel="link"), default=0)
    )
    # Late work through a link is owed even where it passes what was set aside.
    on_batches = sum(max(each.committed_cents, each.tasks_done * each.reward_cents) for each in batches)
    bonuses = Payment.objects.filter(visit__batch__study=study, kind=Payment.Kind.BONUS)
    cost = Sum(F("cents") + F("fee_cents"), default=0)
    return on_batches + int(bonuses.exclude(state__in=NOT_SPENT).aggregate(cost=cost)["cost"])


def require_within_budget(study: Study, cents: int) -> None:
    if study.budget_cents is None or not cents:
        return
    left = max(0, study.budget_cents - committed_cents(study))
    if cents > left:
        cost, left_over, budget = (format_money(n, study.currency) for n in (cents, left, study.budget_cents))
        raise ReflectError(f"This would cost {cost}, but only {left_over} of the {budget} budget is left.")


@transaction.atomic
def reserve(batch: Batch, total_cents: int) -> bool:
    """Lets the batch spend this total. Going past what a researcher confirmed needs room in a budget."""
    if total_cents <= batch.committed_cents:
        return True
    study = lock_study(batch.study_id)
    batch.refresh_from_db(fields=["committed_cents"])
    extra = max(0, total_cents - batch.committed_cents)
    if study.budget_cents is None or committed_cents(study) + extra > study.budget_cents:
        return False
    batch.committed_cents += extra
    batch.save(update_fields=["committed_cents"])
    return True


def assignments_owed(batch: Batch) -> int:
    under_way = Q(submitted_at__isnull=False) | Q(status=Assignment.Status.HELD)
    return Assignment.objects.filter(under_way, visit__batch=batch).count()


def release_unspent(batch: Batch) -> None:
    """Returns to the budget what a closed batch can no longer come to owe."""
    if batch.on_platform:
        units = batch.visits.filter(state__in=[Visit.State.SUBMITTED, Visit.State.APPROVED]).count()
    else:
        units = assignments_owed(batch)
    Batch.objects.filter(pk=batch.pk).update(committed_cents=units * batch.unit_cost_cents)


@transaction.atomic
def set_budget(study: Study, cents: int | None) -> None:
    committed = committed_cents(lock_study(study.pk))
    if cents is not None and cents < committed:
        raise ReflectError(f"The study has already committed {format_money(committed, study.currency)}.")
    study.budget_cents = cents
    study.save(update_fields=["budget_cents"])


def link_cost_cents(batch: Batch, *, with_withheld: bool = False) -> int:
    """What a link batch owes, and would owe if all that it offers were done."""
    places = F("free_places") + F("withheld") if with_withheld else F("free_places")
    offered = batch.tasks.aggregate(places=Sum(places, default=0))["places"]
    to_come = batch.room * STAGES[batch.stage].places(batch.study)
    return int(assignments_owed(batch) + offered + to_come) * batch.reward_cents


def release_unoffered(batch: Batch) -> None:
    """Returns to the budget what a link batch had set aside for tasks that have left it."""
    if not batch.on_platform:
        needed = min(batch.committed_cents, link_cost_cents(batch))
        Batch.objects.filter(pk=batch.pk).update(committed_cents=needed)
