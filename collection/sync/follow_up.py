"""Follows up on published batches, even ended ones: withdrawals and raised rewards can come late."""

from contextlib import suppress
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from collection.channels import PLATFORMS
from collection.channels.base import Incoming, Platform
from collection.channels.errors import AccountProblem, Refused, Unavailable, Unreadable, UnreadReplies
from collection.db.process_locks import exclusive
from collection.lib.text import storable
from collection.models import Batch, Message, Visit

EVERY = timedelta(minutes=5)


def followed_batches() -> QuerySet[Batch]:
    names = [name for name, each in PLATFORMS.items() if each.has_messages and each.is_configured()]
    return Batch.objects.filter(channel__in=names, study__archived=False).exclude(platform_id="")


def follow_up_is_due() -> bool:
    due = Q(followed_up_at=None) | Q(followed_up_at__lt=timezone.now() - EVERY)
    return followed_batches().filter(due).exists()


def follow_up() -> None:
    for name, platform in PLATFORMS.items():
        # A batch that is published meanwhile must not have its messages marked as read.
        ids = list(followed_batches().filter(channel=name).values_list("pk", flat=True))
        batches = Batch.objects.filter(pk__in=ids)
        if batches.update(followed_up_at=timezone.now()):
            fetch_messages(platform, batches)
            for batch in batches.filter(due_at=None, visits__state=Visit.State.APPROVED).distinct():
                sync_ended(platform, batch)


def fetch_messages(platform: Platform, batches: QuerySet[Batch]) -> None:
    """Until all of them have been read, each try starts from the same moment."""
    began = timezone.now()
    since = min((batch.messages_read_at or batch.created_at for batch in batches), default=began)
    try:
        for each in platform.messages_since(since - EVERY):  # The two clocks may differ.
            store(each, batches)
    except (Unreadable, Refused, AccountProblem) as error:
        batches.update(follow_up_problem=str(error))
    except Unavailable:
        pass
    else:
        batches.update(messages_read_at=began, follow_up_problem="")


def sync_ended(platform: Platform, batch: Batch) -> None:
    """A batch that has no more jobs doesn't stop for a refusal: its study may have been deleted there."""
    unread = UnreadReplies()
    with exclusive(f"batch-{batch.pk}", wait=False) as had, suppress(Unavailable, Refused, AccountProblem):
        if had:
            with unread:
                platform.sync(batch)
            batch.remember(unread_reply=str(unread))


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
