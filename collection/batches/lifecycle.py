"""Launching, pausing, resuming and closing batches. A platform hears of each from the batch's job."""

from dataclasses import replace

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from collection.access.spending import require_spending_through
from collection.batches.quotes import (
    Quote,
    check_money,
    reopening_quotes,
    tasks_launched,
    why_nothing_to_launch,
)
from collection.batches.unoffered import unoffered_places
from collection.channels import CHANNELS
from collection.channels.base import BatchRequest, Price
from collection.db.bulk import save_many
from collection.db.locks import lock, lock_study
from collection.lib.errors import ReflectError
from collection.lib.text import count_of
from collection.models import Batch, Decided, Notice, Payment, PlatformState, Study, Task
from collection.models.channel_traits import by_link
from collection.models.custody import Custody
from collection.models.tasks import UNFINISHED
from collection.models.terms import Terms
from collection.pay.budget import commitments, fund_withheld_places, require_within_budget
from collection.pay.questionnaire import questionnaire_pay
from collection.places import close_places, make_room, offer_own_tasks
from collection.stages import STAGES
from collection.studies import audit
from collection.tasks.offering import of_kind, offer_waiting_tasks, waiting_tasks
from collection.wakeups import wake


@transaction.atomic
def launch(quote: Quote, *, actor: User | None) -> Batch:
    """Opens the batch that was quoted, for no more tasks or money than the quote names.

    An open link batch with the same terms and no limit grows instead, so that its link stays the same.
    It takes on any roster that it lacked.
    """
    request = quote.request
    require_spending_through(actor, CHANNELS[request.terms.channel])
    study = lock_study(request.study.pk)
    if study.moved_away:
        raise ReflectError(f"{study.name} has moved meanwhile. Nothing was opened.", code="elsewhere")
    if quote.reopens:
        return reopen_places(study, quote, quote.reopens, actor)
    if quote.tasks and is_overtaken(quote):
        raise ReflectError(
            "Some of these tasks were launched meanwhile. Nothing was opened; please try again."
        )
    if quote.questionnaire != questionnaire_pay(study, request.terms):
        raise ReflectError(
            "The questionnaire or its pay has changed meanwhile. Nothing was opened; please try again."
        )
    quote = without_finished_tasks(quote)
    if twin := open_twin(request):
        take_on_rosters(twin, request, actor)
    if not quote.tasks:
        if not twin:
            raise ReflectError(why_nothing_to_launch(request))
        return twin
    check_money(study, quote)
    require_within_budget(study, quote.total_cents)
    study.currency = quote.price.currency
    study.save(update_fields=["currency"])
    batch = twin or new_batch(request, quote.price)
    batch.committed_cents += quote.work_cents
    batch.allowance_cents += quote.allowance_cents
    batch.save()
    offer_quoted_tasks(batch, quote)
    details: audit.Details = {"tasks": quote.tasks, "cents": quote.total_cents, "currency": batch.currency}
    audit.record(study, batch, Decided.LAUNCHED, actor=actor, **details)
    wake(batch)
    batch.refresh_from_db()
    return batch


def offer_quoted_tasks(batch: Batch, quote: Quote) -> None:
    if batch.traits.is_live:
        offer_own_tasks(batch, quote.new_tasks)
        return
    make_room(batch.pk, quote.tasks)
    save_many(quote.new_tasks)
    lacking = 0 if batch.fills_gaps else max(0, quote.tasks - waiting_tasks(batch.kind).count())
    offer_waiting_tasks(batch.study_id, batch.stage)
    STAGES[batch.stage].prepare_tasks(batch, lacking)


def new_batch(request: BatchRequest, price: Price) -> Batch:
    batch = request.study.batches.create(
        stage=request.stage,
        round=request.round,
        instructions=request.instructions,
        key=request.key,
        currency=price.currency,
        unit_fee_cents=price.unit_fee_cents,
        **questionnaire_pay(request.study, request.terms).columns(),
        **replace(request, terms=price.terms).columns(),
    )
    if batch.channel_traits.is_published:
        PlatformState.objects.create(batch=batch, **price.platform_settings)
    return batch


def reopen_places(study: Study, quote: Quote, as_quoted: Batch, actor: User | None) -> Batch:
    batch = Batch.objects.get(pk=as_quoted.pk)
    cents = sum(now.work_cents for now in reopening_quotes(study, batch.stage) if now.reopens == batch)
    is_closed = batch.status == Batch.Status.CLOSED
    if is_closed or cents != quote.work_cents or batch.allowance_cents != as_quoted.allowance_cents:
        raise ReflectError(
            "The reopened places have changed meanwhile. Nothing was opened; please try again."
        )
    check_money(study, quote)
    require_within_budget(study, quote.total_cents)
    if quote.work_cents:
        batch.committed_cents, batch.lacks_cents = commitments(study)[batch.pk] + quote.work_cents, 0
    batch.allowance_cents += quote.allowance_cents
    batch.save(update_fields=["committed_cents", "lacks_cents", "allowance_cents"])
    make_room(batch.pk, quote.more_room)
    offer_waiting_tasks(study.pk, batch.stage)
    fund_withheld_places(study.pk)
    details: audit.Details = {"cents": quote.total_cents, "currency": batch.currency}
    audit.record(study, batch, Decided.PLACES_REOPENED, actor=actor, **details)
    wake(batch)
    batch.refresh_from_db()
    return batch


def is_overtaken(quote: Quote) -> bool:
    """Whether another launch has taken any of the quoted tasks."""
    kind = quote.request.kind
    under_way = Task.objects.filter(UNFINISHED, of_kind(kind), stage=kind.stage)
    taken = set(under_way.values_list("dialogue", "adds_to", "part"))
    has_grown = tasks_launched(kind) > quote.launched_before
    too_few = has_grown and len(unoffered_places(kind, 1)) < quote.from_pool
    return too_few or any((task.dialogue_id, task.adds_to_id, task.part) in taken for task in quote.new_tasks)


def without_finished_tasks(quote: Quote) -> Quote:
    """Shrinks the quote by the tasks that a closed batch's last workers have finished since it was made."""
    request = quote.request
    pool = unoffered_places(request.kind, STAGES[request.stage].places(request.study))[: quote.from_pool]
    places = pool + quote.places[quote.from_pool :]
    if len(pool) == quote.from_pool:
        return quote
    # A platform's batch keeps the total that was confirmed, and gives back what it doesn't use.
    price = quote.price
    if not CHANNELS[request.terms.channel].pays_visits:
        price = replace(price, units=min(price.units, sum(places)))
    return replace(quote, places=places, price=price, from_pool=len(pool))


def take_on_rosters(batch: Batch, request: BatchRequest, actor: User | None) -> None:
    for action, had, roster in [
        (Decided.ROSTER_ADMITTED, batch.admit_roster, request.admit_roster),
        (Decided.ROSTER_BARRED, batch.bar_roster, request.bar_roster),
    ]:
        if roster and not had:
            audit.record(batch.study, batch, action, actor=actor, reason=roster.name)
    columns = replace(request, terms=with_estimate(request.terms, batch)).columns()
    Batch.objects.filter(pk=batch.pk).update(**columns)
    batch.refresh_from_db()


def with_estimate(asked: Terms, batch: Batch) -> Terms:
    """Fills in the time for a task as the batch's own launch did, since a study's timings move on."""
    return asked.but(minutes_per_task=asked.minutes_per_task or batch.terms.minutes_per_task)


def open_twin(request: BatchRequest) -> Batch | None:
    """Finds the open link batch that has the terms asked for, or lacks only a roster."""
    asked = request.terms
    # A second link would split the people who wait for each other, so a live stage's pilot grows.
    is_live = STAGES[request.stage].is_live
    if (asked.limit and not is_live) or CHANNELS[asked.channel].is_published:
        return None
    alike = request.kind._asdict() | {"questionnaire_cents": questionnaire_pay(request.study, asked).cents}
    for batch in Batch.objects.filter(**alike, status=Batch.Status.OPEN).order_by("pk"):
        if request.may_join is not None and batch.pk not in request.may_join:
            continue
        pairs = [(batch.admit_roster, request.admit_roster), (batch.bar_roster, request.bar_roster)]
        if any(had and had != roster for had, roster in pairs):  # Two rosters may have one name.
            continue
        # A roster can be added to a running batch. Changing or dropping one could let the wrong people in.
        with_rosters = batch.terms.but(
            admit_roster=batch.terms.admit_roster or asked.admit_roster,
            bar_roster=batch.terms.bar_roster or asked.bar_roster,
            limit=asked.limit if is_live else batch.terms.limit,
        )
        if with_rosters == with_estimate(asked, batch):
            return batch
    return None


def change_status(batch: Batch, status: str, action: Decided, actor: User | None) -> None:
    study = lock_study(batch.study_id)
    batch.refresh_from_db()
    if batch.status == Batch.Status.CLOSED != status:
        raise ReflectError(f"{batch} is closed. Launch a new one.")
    if batch.status != status:
        batch.status = status
        batch.save(update_fields=["status"])
        audit.record(study, batch, action, actor=actor)
    wake(batch)


@transaction.atomic
def pause_batch(batch: Batch, *, actor: User | None) -> None:
    change_status(batch, Batch.Status.PAUSED, Decided.PAUSED, actor)


@transaction.atomic
def resume_batch(batch: Batch, *, actor: User | None) -> None:
    """Ends a pause or a stop. A closed batch that had stopped stays closed, and goes on paying."""
    if batch.state == "draft":
        raise ReflectError(f"{batch} is not paused, but unpublished. Publish it.")
    was_stopped = PlatformState.objects.filter(batch=batch).exclude(stop_reason="").exists()
    stays_closed = was_stopped and batch.status == Batch.Status.CLOSED
    if not stays_closed:  # Paying for finished work needs no grant.
        require_spending_through(actor, batch.channel_traits)
        lock_study(batch.study_id)
        STAGES[batch.stage].batch_resumed(batch, actor)
    change_status(batch, Batch.Status.CLOSED if stays_closed else Batch.Status.OPEN, Decided.RESUMED, actor)
    if was_stopped:
        audit.record(batch.study, batch, Decided.RESTARTED, actor=actor, reason=batch.stop_reason)
        batch.platform_state.remember(stop_reason="")


@transaction.atomic
def publish_batch(batch: Batch, *, actor: User | None) -> None:
    """Lets an unpublished batch go out. Its cost was confirmed when it was made."""
    require_spending_through(actor, batch.channel_traits)
    study = lock_study(batch.study_id)
    running = PlatformState.objects.exclude(batch__status=Batch.Status.CLOSED)
    if not running.filter(batch=batch, is_draft=True).update(is_draft=False):
        raise ReflectError(f"{batch} is not waiting to be published.")
    change_status(batch, Batch.Status.OPEN, Decided.RESUMED, actor)
    audit.record(study, batch, Decided.PUBLISHED, actor=actor)


@transaction.atomic
def close_batch(batch: Batch, *, actor: User | None) -> None:
    """Stops the batch for good. Holds can still be submitted; other tasks wait for the next batch."""
    change_status(batch, Batch.Status.CLOSED, Decided.CLOSED, actor)
    STAGES[batch.stage].batch_closed(batch)  # It may lock workers, who come before tasks.
    lock(study=batch.study_id, tasks=batch.tasks.values_list("pk"))
    close_places(batch, STAGES[batch.stage].places(batch.study))
    if batch.stop_reason:
        batch.platform_state.remember(stop_reason="")  # If it still can't pay, its job says so again.
    offer_waiting_tasks(batch.study_id, batch.stage)


@transaction.atomic
def stop_everything_outgoing() -> str:
    """Stops all that would go to a platform, since a backup doesn't know what was sent after it.

    Says how many batches and rows now wait.
    """
    running = list(Batch.objects.filter(status=Batch.Status.OPEN).exclude(by_link()))
    for batch in running:
        pause_batch(batch, actor=None)
    published = PlatformState.objects.filter(batch__custody=Custody.HERE).exclude(platform_id="")
    published.update(needs_reconciling=True, due_at=timezone.now())
    doubt = {"state": Payment.State.UNKNOWN, "error": "It may have been sent after the backup was made."}
    bonuses = Payment.objects.filter(kind=Payment.Kind.BONUS).exclude(by_link("visit__batch"))
    notices = Notice.objects.exclude(kind=Notice.Kind.REJECTION)
    due = Q(state=Payment.State.DUE, visit__batch__custody=Custody.HERE)
    in_doubt = sum(rows.filter(due).update(**doubt) for rows in (bonuses, notices))
    if not (running or in_doubt):
        return "Nothing was waiting to go to a platform."
    paused = count_of(len(running), "platform batch", "platform batches")
    marked = count_of(in_doubt, "bonus or message", "bonuses and messages")
    return f"Paused {paused}, and marked {marked} as unknown. Check them on the platform."
