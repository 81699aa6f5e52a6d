"""Named lists of people, kept across studies."""

import unicodedata
from collections.abc import Iterable
from functools import partial

from django.db import transaction
from django.db.models import Q

from collection.lib.chunks import in_chunks
from collection.lib.errors import ReflectError
from collection.lib.text import UNSTORABLE
from collection.models import Batch, Roster, RosterMember
from collection.wakeups import wake

MOST_IDS = 100_000
LONGEST_ID, LONGEST_NAME = 128, 100


def find_roster(name: str) -> Roster:
    if roster := Roster.objects.filter(name=name.strip()).first():
        return roster
    known = ", ".join(Roster.objects.values_list("name", flat=True)) or "none"
    raise ReflectError(f"There is no roster named “{name}”. There are: {known}.")


def ensure_roster(name: str) -> Roster:
    if not 0 < len(name.strip()) <= LONGEST_NAME or UNSTORABLE.search(name):
        raise ReflectError(f"A roster's name has 1 to {LONGEST_NAME} characters.")
    return Roster.objects.get_or_create(name=name.strip())[0]


def follow_new_name(roster: Roster) -> None:
    """Renames the roster in the terms of the batches that use it, so that a relaunch still finds them."""
    for term in ("admit_roster", "bar_roster"):
        for batch in Batch.objects.filter(**{term: roster}):
            batch.remember(terms=batch.terms.but(**{term: roster.name}))


def checked_ids(given: Iterable[str]) -> list[str]:
    """Tidies and checks the ids. They are normalised as a link's id is, so that the two match."""
    ids = list(dict.fromkeys(filter(None, (unicodedata.normalize("NFC", each.strip()) for each in given))))
    if len(ids) > MOST_IDS:
        raise ReflectError(f"At most {MOST_IDS:,} ids can be given at once.")
    if wrong := next((each for each in ids if len(each) > LONGEST_ID or UNSTORABLE.search(each)), None):
        raise ReflectError(f"{wrong[:40]!r} can't be a worker's id.")
    return ids


def add_members(roster: Roster, ids: Iterable[str], *, qualified: bool = False) -> None:
    ids = checked_ids(ids)
    members = (RosterMember(roster=roster, platform_id=each, qualified=qualified) for each in ids)
    RosterMember.objects.bulk_create(members, batch_size=500, ignore_conflicts=True)
    tell_platforms([roster.pk])


def remove_members(roster: Roster, ids: Iterable[str]) -> None:
    for some in in_chunks(checked_ids(ids), 500):
        roster.members.filter(platform_id__in=some).delete()
    tell_platforms([roster.pk])


def take_off_rosters(platform_id: str) -> None:
    memberships = RosterMember.objects.filter(platform_id=platform_id)
    roster_ids = list(memberships.values_list("roster", flat=True))
    memberships.delete()
    tell_platforms(roster_ids)


def tell_platforms(roster_ids: list[int]) -> None:
    """Wakes the batches that recruit by these rosters, so that an edit doesn't wait for their next turn."""
    batches = Batch.objects.filter(Q(admit_roster__in=roster_ids) | Q(bar_roster__in=roster_ids))
    for batch in batches.filter(platform_state__due_at__isnull=False):
        transaction.on_commit(partial(wake, batch))
