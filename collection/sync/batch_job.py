"""A platform batch's background job: sync, pay, publish and close, with backoff."""

from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from collection.channels import PLATFORMS
from collection.channels.base import Platform
from collection.channels.cohort_lists import update_cohort_list
from collection.channels.errors import AccountProblem, Refused, Unavailable, UnreadReplies
from collection.channels.reconciling import record_bonuses
from collection.db.process_locks import exclusive
from collection.models import Batch, PlatformState, Visit
from collection.pay.decisions import approve_when_due
from collection.stages import STAGES
from collection.sync.sending import job_lock, send_everything_due
from collection.sync.settling import wind_down

LONGEST_BACKOFF_SECONDS = 600


def due_batches() -> QuerySet[Batch]:
    return Batch.objects.filter(platform_state__due_at__lte=timezone.now()).order_by("stage", "pk")


def sync_if_due(batch_id: int) -> None:
    with exclusive(job_lock(batch_id), wait=False) as had:
        if had and (batch := due_batches().filter(pk=batch_id).first()):
            sync_batch(batch)


def sync_now(batch_id: int) -> Batch:
    with exclusive(job_lock(batch_id), wait=True):
        sync_batch(Batch.objects.get(pk=batch_id))
    return Batch.objects.get(pk=batch_id)


def sync_batch(batch: Batch) -> None:
    row, before = PlatformState.objects.filter(batch=batch), batch.platform_state
    if batch.custody:  # A wake-up can have raced with the study's move.
        row.update(due_at=None)
        return
    platform = PLATFORMS[batch.channel]
    delay: float = settings.POLL_SECONDS
    needs_no_more_jobs, unread = False, UnreadReplies()
    try:
        row.update(warning=do_due_work(batch, platform, unread), failures=0)
        if not unread:
            with unread:
                needs_no_more_jobs = wind_down(batch, platform)
    except Unavailable as error:
        row.update(warning=f"{error} It will be tried again.", failures=min(before.failures + 1, 100))
        delay = max(error.retry_after, min(delay * 2**before.failures, LONGEST_BACKOFF_SECONDS))
    except (AccountProblem, Refused) as error:
        row.update(stop_reason=str(error), warning="", failures=0)
    row.update(unread_reply=str(unread))
    # A wake-up that came meanwhile has changed due_at, and stands.
    due_at = None if needs_no_more_jobs else timezone.now() + timedelta(seconds=delay)
    row.filter(due_at=before.due_at).update(due_at=due_at)


def do_due_work(batch: Batch, platform: Platform, unread: UnreadReplies) -> str:
    """Syncs, pays and publishes, and returns what held that up. A stopped batch only syncs and pays."""
    warnings = []
    with unread:
        platform.sync(batch)
    batch.refresh_from_db()
    if batch.platform_state.needs_reconciling:
        with unread:
            reconcile(batch, platform)
    is_open = batch.status == Batch.Status.OPEN
    if not is_open:  # A pause or a close waits for nothing.
        with unread:
            warnings.append(platform.publish(batch))
    try:
        with unread:
            update_cohort_list(batch, platform)
    except Refused as error:  # Our own check still keeps the cohorts apart.
        warnings.append(f"The cohort list can't be updated. {error}")
    approve_when_due(batch)
    anything_sent = send_everything_due(batch, platform, unread)
    may_recruit = is_open and not batch.stop_reason and STAGES[batch.stage].is_ready(batch)
    # A rejection can reopen a closed Prolific study.
    if may_recruit or (not is_open and anything_sent):
        with unread:
            warnings.append(platform.publish(batch))
    return " ".join(filter(None, warnings))


def reconcile(batch: Batch, platform: Platform) -> None:
    """Catches up on the bonuses and roster edits that the platform knows and a restored backup doesn't."""
    batch.platform_state.remember(groups_hash="")
    unread = UnreadReplies()
    for visit in batch.visits.exclude(state__in=Visit.NOT_VERIFIED):
        with unread:
            record_bonuses(visit, platform.bonuses_paid(visit))
    unread.raise_any()
    batch.platform_state.remember(needs_reconciling=False)
