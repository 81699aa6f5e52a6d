"""Frees the money of a platform batch that needs no more work."""

from django.db import transaction

from collection.channels.base import Platform
from collection.db.locks import lock_study
from collection.models import Batch, Visit
from collection.models.tasks import UNFINISHED
from collection.pay.budget import release_unspent
from collection.sync.sending import has_open_business


def wind_down(batch: Batch, platform: Platform) -> bool:
    """Returns whether the batch needs no more jobs. One that isn't closed may yet have a place reopen."""
    if batch.status == Batch.Status.CLOSED:
        if not platform.has_ended(batch):
            return False
        release_unspent(batch)
        return not has_open_business(batch)
    if is_all_in_and_decided(batch) and platform.has_ended(batch):
        settle(batch)
    else:
        batch.remember(settled=False)
    return False


def is_all_in_and_decided(batch: Batch) -> bool:
    undecided = [Visit.State.UNVERIFIED, Visit.State.WORKING, Visit.State.SUBMITTED]
    return not (
        batch.room
        or batch.tasks.filter(UNFINISHED).exists()
        or batch.visits.filter(state__in=undecided).exists()
        or batch.visits.exclude(attention_code="").exists()
    )


def owed_cents(batch: Batch) -> int:
    return batch.visits.filter(state=Visit.State.APPROVED).count() * batch.unit_cost_cents


def settle(batch: Batch) -> None:
    """Lowers the batch's allowance to what it has paid. A place that reopens must then reserve money anew."""
    if batch.settled and batch.committed_cents <= owed_cents(batch):
        return
    with transaction.atomic():
        lock_study(batch.study_id)
        batch.refresh_from_db()
        if is_all_in_and_decided(batch):
            allowed = min(batch.committed_cents, owed_cents(batch))
            batch.remember(settled=True, committed_cents=allowed, lacks_cents=0)
