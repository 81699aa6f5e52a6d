"""Keeps one network from tying up a batch with invented ids, yet lets a classroom start together.

Only first holds count: those of visits that have submitted nothing, and that nobody vouches for.
"""

import ipaddress

from django.conf import settings
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from collection.eligibility import Seeker
from collection.models import Assignment, Batch
from collection.prepared import prepared

MOST_FIRST_HOLDS = 1_000
# Past this many, a network gives places back to people from elsewhere who find none.
FEW_FIRST_HOLDS = 3


def network_of(request: HttpRequest, batch: Batch) -> str:
    """A keyed hash of the sender's network, too short to be traced back to one address."""
    sender = request.META.get("REMOTE_ADDR", "")
    try:
        address = ipaddress.ip_address(sender or "127.0.0.1")
        # A proxy of our own adds the true sender last. What stands before that, anyone can write.
        if address.is_private and (forwarded := request.META.get("HTTP_X_FORWARDED_FOR")):
            address = ipaddress.ip_address(forwarded.rpartition(",")[2].strip())
        address = getattr(address, "ipv4_mapped", None) or address
        sender = address.packed[:8].hex()  # One IPv6 customer has all addresses under 64 bits.
    except ValueError:
        pass
    return salted_hmac(batch.key, sender).hexdigest()[:6]


def first_holds(batch_id: int) -> QuerySet[Assignment]:
    return Assignment.objects.filter(
        status=Assignment.Status.HELD, visit__batch=batch_id, visit__tasks_done=0
    )


@prepared
def count_first_holds(batch_id: int, network: str) -> QuerySet[Assignment, tuple[str, int]]:
    return first_holds(batch_id).filter(visit__network=network).values_list("status").annotate(Count("pk"))


def has_its_share(batch: Batch, network: str) -> bool:
    """Whether the network's first holds have reached the allowance, and outnumber the tasks still open."""
    held = sum(count for _, count in count_first_holds(batch.pk, network)) if network else 0
    if held < settings.NEWCOMERS_PER_NETWORK:
        return False
    return (
        held >= MOST_FIRST_HOLDS
        or not batch.tasks.filter(free_places__gt=0).order_by("free_places", "pk")[held:].exists()
    )


def hold_to_take_back(seeker: Seeker, network: str) -> Assignment | None:
    """A first hold of the most crowded other network; one without a draft, if there is any."""
    others = first_holds(seeker.batch_id).exclude(visit__network__in=["", network])
    crowded = others.values_list("visit__network").annotate(held=Count("pk")).filter(held__gt=FEW_FIRST_HOLDS)
    for crowd, _ in crowded.order_by("-held")[:1]:
        holds = seeker.holds_in_their_way().filter(visit__network=crowd, visit__tasks_done=0).order_by("-pk")
        return holds.filter(draft={}).first() or holds.first()
    return None
