"""Keeps two reviewers off one item."""

from collections.abc import Collection
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Model, QuerySet
from django.utils import timezone

from quality.models import Lease

LEASE_TIME = timedelta(minutes=5)


def live_leases(model: type[Model]) -> QuerySet[Lease]:
    return Lease.objects.filter(queue=model._meta.model_name, expires_at__gt=timezone.now())


@transaction.atomic
def take_lease(model: type[Model], item_id: int, reviewer: User) -> User:
    """Returns who has the item: this reviewer, unless another has it open."""
    now = timezone.now()
    lease, _ = Lease.objects.select_for_update().get_or_create(
        queue=model._meta.model_name, item_id=item_id, defaults={"reviewer": reviewer, "expires_at": now}
    )
    if lease.reviewer_id == reviewer.pk or lease.expires_at <= now:
        lease.reviewer, lease.expires_at = reviewer, now + LEASE_TIME
        lease.save()
    return lease.reviewer


def release_lease(item: Model) -> None:
    Lease.objects.filter(queue=item._meta.model_name, item_id=item.pk).delete()


def let_go(model: type[Model], reviewer: User, *, keep: Collection[int] = ()) -> None:
    """Frees the reviewer's other items. The lapsed leases stay, as a mark of what they have skipped."""
    live_leases(model).filter(reviewer=reviewer).exclude(item_id__in=keep).update(expires_at=timezone.now())


def lease_next(queue: QuerySet[Model], reviewer: User) -> int | None:
    """Takes the first item that nobody has open. What the reviewer skipped comes last."""
    free = queue.values_list("pk", flat=True).exclude(pk__in=live_leases(queue.model).values("item_id"))
    own = Lease.objects.filter(queue=queue.model._meta.model_name, reviewer=reviewer)
    skipped = own.filter(item_id__in=free.order_by()).order_by("expires_at").values_list("item_id", flat=True)
    while item_id := free.exclude(pk__in=own.values("item_id")).first() or skipped.first():
        if take_lease(queue.model, item_id, reviewer) == reviewer:
            return int(item_id)
    return None
