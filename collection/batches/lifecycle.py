"""Launching, pausing, resuming and closing batches. A platform hears of each from the batch's job."""

from dataclasses import replace

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Q, Sum
from django.utils import timezone

from collection.batches.quotes import (
    Quote,
    check_money,
    reopening_quotes,
    tasks_launched,
    unoffered_places,
    why_nothing_to_launch,
)
from collection.db.locks import lock, lock_study
from collection.lib.errors import ReflectError
from collection.lib.text import count_of
from collection.models import Batch, Decided, Notice, Payment, Study, Task
from collection.models.tasks import UNFINISHED
from collection.pay.budget import commitments, fund_withheld_places
from collection.stages import STAGES
from collection.studies import audit
from collection.tasks.offering import of_kind, offer_waiting_tasks, waiting_tasks
from collection.wakeups import wake

LINK_TERMS = [
    "channel",
    "limit",
    "fills_gaps",
    "round",
    "invite_only",
    "reward_cents",
    "hold_minutes",
    "tasks_per_visit",
    "id_parameter",
    "completion_code",
    "return_url",
    "ask_payment",
    "judgments_only",
]
ROSTERS = ["admit_roster", "bar_roster"]


@transaction.atomic
def launch(quote: Quote, *, actor: User | None = None) -> Batch:
    """Opens the batch that was quoted, for no more tasks or money than the quote names.

    An open link batch with the same terms and no limit grows instead, so that its link stays the same.
    It takes on any roster that it lacked.
    """
    draft = quote.batch
    study = lock_study(draft.study_id)
    if quote.reopens:
        return reopen_places(study, quote, actor)
    batch = open_twin(draft) or draft
    if quote.tasks and is_overtaken(quote):
        raise ReflectError(
            "Some of these tasks were launched meanwhile. Nothing was opened; please try again."
        )
    quote = without_finished_tasks(quote)
    if batch is not draft:
        take_on_rosters(batch, draft, actor)
    if not quote.tasks:
        if batch is draft:
            raise ReflectError(why_nothing_to_launch(draft))
        return batch
    check_money(study, quote)
    study.currency = draft.currency
    study.save(update_fields=["currency"])
    batch.capacity += quote.tasks
    batch.room += quote.tasks
    batch.committed_cents += quote.total_cents
    batch.save()
    Task.objects.bulk_create(quote.new_tasks, batch_size=1000)
    if not batch.fills_gaps:
        STAGES[batch.stage].prepare_tasks(study, max(0, quote.tasks - waiting_tasks(batch).count()))
    offer_waiting_tasks(study.pk, batch.stage)
    audit.record(
        study,
        batch,
        Decided.LAUNCHED,
        actor=actor,
        tasks=quote.tasks,
        cents=quote.total_cents,
        currency=batch.currency,
    )
    wake(batch)
    batch.refresh_from_db()
    return batch


def reopen_places(study: Study, quote: Quote, actor: User | None) -> Batch:
    batch = Batch.objects.get(pk=quote.batch.pk)
    if [now.total_cents for now in reopening_quotes(study, batch.stage) if now.batch == batch] != [
        quote.total_cents
    ]:
        raise ReflectError(
            "The reopened places have changed meanwhile. Nothing was opened; please try again."
        )
    check_money(study, quote)
    batch.committed_cents, batch.lacks_cents = commitments(study)[batch.pk] + quote.total_cents, 0
    batch.capacity += quote.more_room
    batch.room += quote.more_room
    batch.save(update_fields=["committed_cents", "lacks_cents", "capacity", "room"])
    offer_waiting_tasks(study.pk, batch.stage)
    fund_withheld_places(study.pk)
    audit.record(
        study, batch, Decided.PLACES_REOPENED, actor=actor, cents=quote.total_cents, currency=batch.currency
    )
    wake(batch)
    return batch


def is_overtaken(quote: Quote) -> bool:
    """Whether another launch has taken any of the quoted tasks."""
    draft = quote.batch
    under_way = draft.study.tasks.filter(UNFINISHED, of_kind(draft), stage=draft.stage)
    taken = set(under_way.values_list("dialogue", "tops_up", "part"))
    too_few = (
        tasks_launched(draft) > quote.launched_before and len(unoffered_places(draft, 1)) < quote.from_pool
    )
    return too_few or any((task.dialogue_id, task.tops_up_id, task.part) in taken for task in quote.new_tasks)


def without_finished_tasks(quote: Quote) -> Quote:
    """Shrinks the quote by the tasks that a closed batch's last workers have finished since it was made."""
    draft = quote.batch
    pool = unoffered_places(draft, STAGES[draft.stage].places(draft.study))[: quote.from_pool]
    places = pool + quote.places[quote.from_pool :]
    if len(pool) == quote.from_pool:
        return quote
    # A platform's batch keeps the total that was confirmed, and gives back what it doesn't use.
    price = (
        quote.price if draft.on_platform else replace(quote.price, units=min(quote.price.units, sum(places)))
    )
    return replace(quote, places=places, price=price, from_pool=len(pool))


def take_on_rosters(batch: Batch, draft: Batch, actor: User | None) -> None:
    for name in ROSTERS:
        if (roster := getattr(draft, name)) != getattr(batch, name):
            setattr(batch, name, roster)
            batch.save(update_fields=[name])
            action = Decided.ROSTER_ADMITTED if name == "admit_roster" else Decided.ROSTER_BARRED
            audit.record(batch.study, batch, action, actor=actor, reason=roster.name)


def open_twin(draft: Batch) -> Batch | None:
    if draft.limit or draft.on_platform:
        return None
    terms = {name: getattr(draft, name) for name in LINK_TERMS}
    # A roster can be added to a running batch. Changing or dropping one could let the wrong people in.
    rosters = [Q(**{name: None}) | Q(**{name: getattr(draft, name)}) for name in ROSTERS]
    return draft.study.batches.filter(*rosters, stage=draft.stage, status=Batch.Status.OPEN, **terms).first()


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
def pause_batch(batch: Batch, *, actor: User | None = None) -> None:
    change_status(batch, Batch.Status.PAUSED, Decided.PAUSED, actor)


@transaction.atomic
def resume_batch(batch: Batch, *, actor: User | None = None) -> None:
    """Ends a pause or a stop. A closed batch that had stopped stays closed, and goes on paying."""
    was_stopped = Batch.objects.filter(pk=batch.pk).exclude(stop_reason="").exists()
    stays_closed = was_stopped and batch.status == Batch.Status.CLOSED
    change_status(batch, Batch.Status.CLOSED if stays_closed else Batch.Status.OPEN, Decided.RESUMED, actor)
    if was_stopped:
        audit.record(batch.study, batch, Decided.RESTARTED, actor=actor, reason=batch.stop_reason)
        batch.stop_reason = ""
        batch.save(update_fields=["stop_reason"])


@transaction.atomic
def publish_batch(batch: Batch, *, actor: User | None = None) -> None:
    """Lets a draft go out. Its cost was confirmed when it was made."""
    study = lock_study(batch.study_id)
    if (
        not Batch.objects.filter(pk=batch.pk, draft=True)
        .exclude(status=Batch.Status.CLOSED)
        .update(draft=False)
    ):
        raise ReflectError(f"{batch} is not a draft.")
    batch.refresh_from_db()
    audit.record(study, batch, Decided.PUBLISHED, actor=actor)
    wake(batch)


@transaction.atomic
def close_batch(batch: Batch, *, actor: User | None = None) -> None:
    """Stops the batch for good. Holds can still be submitted; other tasks wait for the next batch."""
    lock(study=batch.study_id, tasks=batch.tasks.all())
    change_status(batch, Batch.Status.CLOSED, Decided.CLOSED, actor)
    free = batch.tasks.aggregate(places=Sum(F("free_places") + F("withheld"), default=0))["places"]
    unfilled = F("unfilled_places") + free + batch.room * STAGES[batch.stage].places(batch.study)
    Batch.objects.filter(pk=batch.pk).update(room=0, stop_reason="", unfilled_places=unfilled)
    batch.stop_reason = ""  # If it still can't pay, its job says so again.
    batch.tasks.update(batch=None, free_places=F("free_places") + F("withheld"), withheld=0)
    offer_waiting_tasks(batch.study_id, batch.stage)


@transaction.atomic
def hold_everything_outgoing() -> str:
    """A backup doesn't know what was sent after it. Says how many batches and rows now wait."""
    running = list(Batch.objects.filter(status=Batch.Status.OPEN).exclude(channel="link"))
    for batch in running:
        pause_batch(batch)
    published = Batch.objects.exclude(channel="link").exclude(platform_id="")
    published.update(needs_reconciling=True, due_at=timezone.now())
    doubt = {"state": Payment.State.UNKNOWN, "error": "It may have been sent after the backup was made."}
    bonuses = Payment.objects.filter(kind=Payment.Kind.BONUS).exclude(visit__batch__channel="link")
    notices = Notice.objects.exclude(kind=Notice.Kind.REJECTION)
    held = sum(rows.filter(state=Payment.State.DUE).update(**doubt) for rows in (bonuses, notices))
    if not (running or held):
        return "Nothing was waiting to go to a platform."
    paused = count_of(len(running), "platform batch", "platform batches")
    marked = count_of(held, "bonus or message", "bonuses and messages")
    return f"Paused {paused}, and marked {marked} as unknown. Check them on the platform."


def running_batches(
    study: Study,
    *,
    stage: int | None = None,
    batch_id: int | None = None,
    also_stopped: bool = False,
    drafts: bool = False,
) -> list[Batch]:
    """All that aren't closed, or those named. A closed batch that has stopped can still be resumed."""
    running = ~Q(status=Batch.Status.CLOSED)
    batches = study.batches.filter(running | ~Q(stop_reason="") if also_stopped else running).order_by("pk")
    for field, value in {"stage": stage, "pk": batch_id}.items():
        batches = batches.filter(**{field: value}) if value else batches
    batches = batches.filter(draft=True) if drafts else batches
    if not batches:
        raise ReflectError(
            f"No such batch of {study.name} is {'a draft' if drafts else 'running'}.", code="no_batch"
        )
    return list(batches)
