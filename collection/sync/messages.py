"""Fetches what participants write on a platform. It goes on after a batch has ended, as withdrawals do."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from collection.channels import PLATFORMS
from collection.channels.base import Incoming
from collection.channels.errors import PlatformError
from collection.lib.text import storable
from collection.models import Batch, Message, Visit

EVERY = timedelta(minutes=5)


def batches_with_messages() -> QuerySet[Batch]:
    names = [name for name, each in PLATFORMS.items() if each.has_messages and each.is_configured()]
    return Batch.objects.filter(channel__in=names, study__archived=False).exclude(platform_id="")


def messages_are_due() -> bool:
    due = Q(messages_read_at=None) | Q(messages_read_at__lt=timezone.now() - EVERY)
    return batches_with_messages().filter(due).exists()


def fetch_messages() -> None:
    for name, platform in PLATFORMS.items():
        batches = batches_with_messages().filter(channel=name)
        if not batches:
            continue
        began = timezone.now()
        since = min(batch.messages_read_at or batch.created_at for batch in batches)
        try:
            incoming = platform.messages_since(since - EVERY)  # The two clocks may differ.
        except PlatformError:
            continue  # A batch's own job reports trouble with the platform, and this runs again.
        for each in incoming:
            store(each, batches)
        batches.update(messages_read_at=began)


def store(incoming: Incoming, batches: QuerySet[Batch]) -> None:
    visits = Visit.objects.filter(
        batch__in=batches, worker__platform_id=incoming.sender_id, worker__erased_at=None
    )
    if incoming.batch_id:
        visits = visits.filter(batch__platform_id=incoming.batch_id)
    if (visit := visits.last()) and not Message.objects.filter(visit__in=visits, platform_id=incoming.id):
        message = Message(
            visit=visit, platform_id=incoming.id, text=storable(incoming.text), sent_at=incoming.sent_at
        )
        Message.objects.bulk_create([message], ignore_conflicts=True)
