"""What a study has committed, worked out from its rows, and what it may still spend.

A link batch commits what it owes and what it offers. A platform's offers are not our rows, so such a batch
commits all that it is allowed until it has ended, and then what it owes. A unit's cost includes the pay for
a questionnaire, as `questionnaire.py` explains.
"""

from collections import Counter

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, Sum

from collection.db.locks import lock, lock_study
from collection.lib.errors import ReflectError
from collection.lib.money import format_money
from collection.models import Assignment, Batch, Payment, Study, Task, Visit
from collection.models.assignments import PAY_WITHOUT_A_PLACE
from collection.models.channel_traits import by_link
from collection.models.tasks import UNFINISHED
from collection.pay.allowance import unspent_allowances
from collection.pay.questionnaire import FOR_THE_QUESTIONNAIRE, freed_cents
from collection.places import grouped_by_count, offer_withheld
from collection.stages import STAGES

NOT_SPENT = [Payment.State.CANCELLED, Payment.State.REFUSED]
STANDING_BONUS = Q(kind=Payment.Kind.BONUS) & ~Q(state__in=NOT_SPENT)
OVER_BUDGET = "More places are needed than the confirmed total pays for."
PAID_BY_THE_TASK = Q(by_link("batch"), batch__reward_cents__gt=0)


def pays_by_the_task(batch: Batch) -> bool:
    return bool(batch.reward_cents) and not batch.channel_traits.pays_visits


def units_under_way(batches: list[Batch]) -> Counter[int]:
    """Counts the tasks or visits that each batch owes, or may come to owe without offering more."""
    units: Counter[int] = Counter()
    if links := [batch for batch in batches if not batch.channel_traits.pays_visits]:
        units.update(tasks_under_way(links))
    if platforms := [batch for batch in batches if batch.channel_traits.pays_visits]:
        units.update(visits_owed(platforms))
    return units


def tasks_under_way(links: list[Batch]) -> Counter[int]:
    offered = Task.objects.filter(UNFINISHED, batch__in=links).values_list("batch")
    # As a join, this would make SQLite read all of the batches' work to find the few holds.
    work = Assignment.objects.filter(Exists(Visit.objects.filter(pk=OuterRef("visit"), batch__in=links)))
    is_elsewhere = Q(task__batch=None) | ~Q(task__batch=F("visit__batch"))
    held_elsewhere = work.filter(is_elsewhere, status=Assignment.Status.HELD)
    units: Counter[int] = Counter()
    # Work moves from the first of these to the last. Read in this order, none is missed as it moves.
    for counts in (
        work.filter(PAY_WITHOUT_A_PLACE).values_list("visit__batch").annotate(Count("pk")),
        offered.annotate(units=Sum(F("places") - F("counted") - F("withheld"))),
        held_elsewhere.values_list("visit__batch").annotate(Count("pk")),
        Visit.objects.filter(batch__in=links).values_list("batch").annotate(Sum("tasks_done")),
    ):
        units.update(dict(counts))
    return units


def visits_owed(platforms: list[Batch]) -> dict[int, int]:
    is_approved = Q(payments__kind=Payment.Kind.REWARD, payments__state__in=Payment.ON_ITS_WAY)
    is_owed = Q(state__in=[Visit.State.SUBMITTED, Visit.State.APPROVED]) | is_approved
    owed = Visit.objects.filter(is_owed, batch__in=platforms)
    return dict(owed.values_list("batch").annotate(Count("pk", distinct=True)))


def visits_taken(batch: Batch) -> int:
    """Counts the visits that hold one of a platform batch's paid places."""
    return batch.visits.exclude(state__in=[*Visit.ENDED_UNPAID, Visit.State.UNCONFIRMED]).count()


def commitments(study: Study) -> dict[int, int]:
    """Works out the cents that each paid batch has committed, fees included."""
    return commitments_of(study, list(study.batches.filter(reward_cents__gt=0)))


def commitments_of(study: Study, batches: list[Batch]) -> dict[int, int]:
    units, cents = units_under_way(batches), {}
    for batch in batches:
        if batch.channel_traits.pays_visits:
            allowed = 0 if batch.ended else batch.committed_cents
            cents[batch.pk] = max(allowed, units[batch.pk] * batch.unit_cost_cents)
        else:
            to_come = batch.room * STAGES[batch.stage].places(study)
            cents[batch.pk] = (units[batch.pk] + to_come) * batch.unit_cost_cents
    return cents


def committed_cents(study: Study) -> int:
    """Sums everything spent, owed or on offer, fees included."""
    batches = list(study.batches.filter(reward_cents__gt=0))
    # Freed money, or an allowance, becomes a bonus. Read in this order, none is missed as it moves.
    on_work = sum(commitments_of(study, batches).values()) - freed_cents(batches)
    return on_work + unspent_allowances(batches) + cost_of_bonuses(Q(visit__batch__study=study))


def cost_of_bonuses(which: Q) -> int:
    bonuses = Payment.objects.filter(STANDING_BONUS, which)
    cents: int = bonuses.aggregate(cost=Sum(F("cents") + F("fee_cents"), default=0))["cost"]
    return cents


def unused_questionnaire_cents(batch: Batch) -> int:
    """What the batch's finished units have freed, less its bonuses. A closed batch may have granted more."""
    return freed_cents([batch]) - cost_of_bonuses(FOR_THE_QUESTIONNAIRE & Q(visit__batch=batch))


def can_pay_a_questionnaire(study: Study, batch: Batch) -> bool:
    """Whether a link batch's confirmed total, and the budget, have room for a bonus that no task brings."""
    left = unused_questionnaire_cents(batch)
    if batch.status == Batch.Status.CLOSED:
        left += max(0, batch.committed_cents - commitments(study)[batch.pk])
    if study.budget_cents is not None:
        left = min(left, study.budget_cents - committed_cents(study))
    return left >= batch.unit_bonus_cents


def spare_cents(study: Study, batch: Batch) -> int:
    """Returns what a paid link batch may still spend: the rest of the budget, or else of its own total."""
    if study.budget_cents is None:
        overdrawn = min(0, unused_questionnaire_cents(batch)) if batch.unit_bonus_cents else 0
        return batch.committed_cents - commitments(study)[batch.pk] + overdrawn
    return study.budget_cents - committed_cents(study)


def require_within_budget(study: Study, cents: int, *, new_budget_cents: int | None = None) -> None:
    """Refuses a cost that the study's budget doesn't cover, or the budget that is about to replace it."""
    budget_cents = study.budget_cents if new_budget_cents is None else new_budget_cents
    if budget_cents is None or not cents:
        return
    left = max(0, budget_cents - committed_cents(study))
    if cents > left:
        cost, left_over, budget = (format_money(n, study.currency) for n in (cents, left, budget_cents))
        raise ReflectError(
            f"This would cost {cost}, but only {left_over} of the {budget} budget is left.",
            code="over_budget",
        )


@transaction.atomic
def reserve(batch: Batch, total_cents: int) -> bool:
    """Lets a platform batch spend this total. Going past what was confirmed needs room in a budget."""
    if total_cents <= batch.committed_cents:
        return True
    study = lock_study(batch.study_id)
    batch.refresh_from_db(fields=["committed_cents"])
    extra = max(0, total_cents - batch.committed_cents)
    if extra and (study.budget_cents is None or committed_cents(study) + extra > study.budget_cents):
        return False
    batch.committed_cents += extra
    batch.save(update_fields=["committed_cents"])
    return True


def note_shortfall(batch: Batch, needed_cents: int) -> str:
    """Records what a platform batch needs and wasn't allowed. Returns the warning, if there is one."""
    lacks_cents = max(0, needed_cents - batch.committed_cents)
    batch.remember(lacks_cents=lacks_cents)
    return OVER_BUDGET if lacks_cents else ""


def release_unspent(batch: Batch) -> None:
    """Marks a closed batch as ended, after which it commits only what it owes."""
    Batch.objects.filter(pk=batch.pk, status=Batch.Status.CLOSED).update(ended=True)


@transaction.atomic
def set_budget(study: Study, cents: int | None) -> None:
    committed = committed_cents(lock_study(study.pk))
    if cents is not None and cents < committed:
        raise ReflectError(f"The study has already committed {format_money(committed, study.currency)}.")
    study.budget_cents = cents
    study.save(update_fields=["budget_cents"])
    transaction.on_commit(lambda: fund_withheld_places(study.pk))


@transaction.atomic
def fund_withheld_places(study_id: int) -> None:
    """Offers as many withheld places as the budget covers or, without one, their batch's confirmed total."""
    withheld = Task.objects.filter(study=study_id, withheld__gt=0)
    [study], _, tasks = lock(study=study_id, tasks=withheld)
    offer_withheld(withheld.exclude(PAID_BY_THE_TASK))
    paid = study.batches.filter(by_link(), reward_cents__gt=0, pk__in={task.batch_id for task in tasks})
    for batch in paid.order_by("pk"):
        affordable = spare_cents(study, batch) // batch.unit_cost_cents
        waiting = [task.pk for task in tasks if task.batch_id == batch.pk for _ in range(task.withheld)]
        paid_for = Counter(waiting[: max(0, affordable)])
        if batch.traits.is_live:  # A task's people work together, so some of its places are of no use.
            paid_for = Counter({x.pk: x.withheld for x in tasks if paid_for[x.pk] == x.withheld})
        for count, funded in grouped_by_count(paid_for):
            offer_withheld(funded, count)
