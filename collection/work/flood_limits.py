"""Keeps one network from tying up a batch with invented ids, yet lets a classroom start together.

Only first holds count: those of visits that have submitted nothing, and that nobody vouches for.
"""

import ipaddress
from datetime import timedelta

from django.conf import settings
from django.db.models import Count
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from collection.db.queries import count_first_holds, count_open_tasks
from collection.models import Assignment, Batch
from collection.models.assignments import FIRST_HOLD
from collection.work.eligibility import TaskSearch

# Past this many, a network gives its idle holds to people from elsewhere who find no place.
FEW_FIRST_HOLDS = 3
IDLE_AFTER = timedelta(minutes=3)


def network_of(request: HttpRequest, batch: Batch) -> str:
    """A hash of the batch and the sender's network, too short to be traced back to one address."""
    sender = request.META.get("REMOTE_ADDR", "")
    try:
        address = ipaddress.ip_address(sender or "127.0.0.1")
        address = getattr(address, "ipv4_mapped", None) or address
        sender = address.packed[:8].hex()  # One IPv6 customer has all addresses under 64 bits.
    except ValueError:
        pass
    return salted_hmac(batch.key, sender, algorithm="sha1").hexdigest()[:6]


def first_holds_of(network: str) -> int:
    return sum(count for _, count in count_first_holds(network))


def is_at_flood_limit(batch: Batch, network: str) -> bool:
    """Whether the network's first holds have reached both the allowance and the number of open tasks."""
    if not network or (held := first_holds_of(network)) < settings.NEWCOMERS_PER_NETWORK:
        return False
    [[open_tasks]] = count_open_tasks(batch.pk)
    return held >= open_tasks


def hold_to_take_back(search: TaskSearch, network: str) -> Assignment | None:
    """The oldest first hold of a crowded network in which nothing was typed. A crowd itself takes none."""
    by_network = Assignment.objects.filter(FIRST_HOLD).values_list("network").annotate(held=Count("pk"))
    crowds = {name for name, _ in by_network.filter(held__gt=FEW_FIRST_HOLDS)}
    if not crowds or network in crowds:
        return None
    idle = search.holds_in_their_way().filter(draft_times={}, started_at__lte=timezone.now() - IDLE_AFTER)
    return idle.filter(FIRST_HOLD, network__in=crowds).first()
