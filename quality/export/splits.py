"""Each dialogue's split, which is stored when it is first asked for and never changes.

Twins are dialogues of which one would give away the other: they have the same event, show or hold the same
turns, or one replaced the other. They share a split, and so do the twins of twins.

The cuts of a dialogue are split as one. Its shorter cuts make no twins, since greetings would join most of a
corpus. Such a cut is set aside if an earlier split shows the same turns.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from django.db import transaction

from collection.db.locks import lock_study
from collection.lib.chunks import IDS_PER_QUERY, in_chunks
from collection.lib.text import comparable
from collection.models import Dialogue, Study
from quality.verdicts import answered_dialogues

# A model learns from the first, is chosen by the second, and must have met nothing of the third.
PERCENT_IN_SPLIT = {"train": 60, "validation": 10, "test": 30}
ORDER = list(PERCENT_IN_SPLIT)
ALL = "all"
SPLIT_CHOICES = [*ORDER, ALL]


class Row(NamedTuple):
    pk: int
    public_id: str
    split: str
    is_answered: bool
    shown: bytes  # The key of the turns up to its base turn.


class Member(NamedTuple):
    """A dialogue with all of its cuts."""

    pk: int
    public_id: str
    split: str
    is_answered: bool
    keys: frozenset[bytes]
    rows: tuple[Row, ...] = ()

    @property
    def all_keys(self) -> frozenset[bytes]:
        return self.keys.union(row.shown for row in self.rows)


class Splits(NamedTuple):
    """The dialogues that have their inferences, by their ids."""

    stored: dict[str, str]
    set_aside: set[str]  # No split offers these, since they have a twin in an earlier one.

    @property
    def offered(self) -> dict[str, str]:
        return {name: split for name, split in self.stored.items() if name not in self.set_aside}


def key_of(value: object) -> bytes:
    return hashlib.blake2b(repr(value).encode(), digest_size=16).digest()


def plain_turns(dialogue: Dialogue) -> list[str]:
    return [comparable(turn) or turn for turn in dialogue.turns]


def keys_of(dialogue: Dialogue, turns: list[str], shown: int | None) -> frozenset[bytes]:
    keys: list[object] = [turns, turns[:shown], dialogue.conversation_id, dialogue.replaces_id]
    keys.append(comparable(dialogue.context) or dialogue.context)
    return frozenset(key_of(key) for key in keys if key)


def twin_keys(dialogue: Dialogue) -> frozenset[bytes]:
    """Two dialogues are twins if they share one of these. Names, case and punctuation don't count."""
    return keys_of(dialogue, plain_turns(dialogue), dialogue.base_turn)


def splits(study: Study) -> Splits:
    """Stores a split for each dialogue that has its inferences and none yet, and returns them all."""
    while True:
        # The long read holds no lock, which on SQLite would stop every worker.
        members = members_of(study)
        by_member = choose_splits(members, study.seed)
        due = ((each, row) for each in members for row in each.rows if row.is_answered and not row.split)
        chosen = {row.pk: each.split or by_member[each.pk] for each, row in due}
        known = sum(bool(row.split) for each in members for row in each.rows)
        if not chosen or store_splits(study, chosen, known=known):
            break
    members = [each._replace(split=by_member.get(each.pk, each.split)) for each in members]
    earliest, found = earliest_splits(members), Splits({}, set())
    for each in members:
        for row in (row for row in each.rows if row.is_answered):
            found.stored[row.public_id] = split = row.split or each.split
            if not (is_offered(each, earliest) and earliest[row.shown] == split):
                found.set_aside.add(row.public_id)
    return found


def dialogues_met_in(study: Study, names: Collection[str]) -> set[int]:
    """The keys of these splits' dialogues with all their cuts, and of their twins."""
    members = members_of(study)
    met = {key for each in members if each.split in names for key in each.all_keys}
    return {
        row.pk for each in members for row in each.rows if row.shown in met or not met.isdisjoint(each.keys)
    }


def members_of(study: Study) -> list[Member]:
    answered = set(answered_dialogues(study).values_list("pk", flat=True))
    cuts, members = defaultdict[int | None, list[Any]](list), []
    others = study.dialogues.exclude(cut_of=None).order_by("pk")
    for first, *cut in others.values_list("cut_of", "pk", "public_id", "split", "base_turn"):
        cuts[first].append(cut)
    dialogues = study.dialogues.filter(cut_of=None).only(
        "study", "public_id", "split", "context", "turns", "base_turn", "replaces", "cut_of"
    )
    for each in dialogues.order_by("pk").iterator():
        own: list[Any] = [[each.pk, each.public_id, each.split, each.last_shown], *cuts[each.pk]]
        turns = plain_turns(each)
        rows = tuple(Row(pk, name, split, pk in answered, key_of(turns[:n])) for pk, name, split, n in own)
        split = next((row.split for row in rows if row.split), "")
        is_answered = any(row.is_answered for row in rows)
        keys = keys_of(each, turns, max(n for *_, n in own))
        members.append(Member(each.pk, each.public_id, split, is_answered, keys, rows))
    return members


@transaction.atomic
def store_splits(study: Study, chosen: dict[int, str], *, known: int) -> bool:
    """Stores nothing, and returns False, if others have stored splits beyond the `known` number."""
    lock_study(study.pk)
    if study.dialogues.exclude(split="").count() != known:
        return False
    for split in set(chosen.values()):
        for ids in in_chunks((pk for pk in chosen if chosen[pk] == split), IDS_PER_QUERY):
            Dialogue.objects.filter(pk__in=ids).update(split=split)
    return True


def earliest_splits(members: list[Member]) -> dict[bytes, str]:
    """For each key, the earliest split that has it."""
    in_order = ((split, each) for split in ORDER[::-1] for each in members if each.split == split)
    return {key: split for split, each in in_order for key in each.all_keys}


def is_offered(member: Member, earliest: dict[bytes, str]) -> bool:
    return member.split in ORDER and all(earliest[key] == member.split for key in member.keys)


def choose_splits(members: list[Member], seed: int) -> dict[int, str]:
    """Splits for the answered dialogues that have none. Unanswered ones count only as links between twins."""
    earliest, chosen = earliest_splits(members), {}
    sizes = Counter(each.split for each in members if each.is_answered and is_offered(each, earliest))

    def beside(group: list[Member]) -> set[str]:
        return {earliest[key] for each in group for key in each.keys if key in earliest}

    def turn(group: list[Member]) -> tuple[bool, int, bytes]:
        """Sorts groups with no choice first, and then large ones, so that small ones even things out."""
        lot = hashlib.sha256(f"{seed}\n{min(each.public_id for each in group)}".encode()).digest()
        return not beside(group), -sum(each.is_answered for each in group), lot

    for group in sorted(groups_of([each for each in members if not each.split]), key=turn):
        due = [each for each in group if each.is_answered]
        usual = min(beside(group), key=ORDER.index, default=neediest(sizes, len(due)))
        for member in due:
            split, *others = beside([member]) or [usual]
            chosen[member.pk] = Dialogue.Split.NONE.value if others else split
            if not others:
                earliest |= dict.fromkeys(member.keys, split)
                sizes[split] += 1
    return chosen


def neediest(sizes: Counter[str], newcomers: int) -> str:
    """The split that is furthest below its share, by Sainte-Laguë's rule, which stays near at every size."""
    return min(ORDER, key=lambda split: (sizes[split] + newcomers / 2) / PERCENT_IN_SPLIT[split])


def groups_of(members: list[Member]) -> Iterator[list[Member]]:
    """The members that twins connect, directly or through others."""
    by_key = defaultdict(list)
    for member in members:
        for key in member.keys:
            by_key[key].append(member)
    grouped = set()
    for first in members:
        group, waiting = [], [first]
        while waiting:
            if (member := waiting.pop()).pk not in grouped:
                grouped.add(member.pk)
                group.append(member)
                waiting += (twin for key in member.keys for twin in by_key.pop(key, []))
        if group:
            yield group
