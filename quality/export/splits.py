"""Each dialogue's split, which is stored when it is first asked for and never changes.

Twins are dialogues of which one would give away the other: they have the same event, show or hold the same
turns, or one replaced the other. They share a split, and so do the twins of twins.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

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


class Member(NamedTuple):
    pk: int
    public_id: str
    split: str
    is_answered: bool
    keys: frozenset[bytes]


class Splits(NamedTuple):
    """The dialogues that have their inferences, by their ids."""

    stored: dict[str, str]
    set_aside: set[str]  # No split offers these, since they have a twin in an earlier one.

    @property
    def offered(self) -> dict[str, str]:
        return {name: split for name, split in self.stored.items() if name not in self.set_aside}


def twin_keys(dialogue: Dialogue) -> frozenset[bytes]:
    """Two dialogues are twins if they share one of these. Names, case and punctuation don't count."""
    turns = [comparable(turn) or turn for turn in dialogue.turns]
    keys: list[object] = [turns, turns[: dialogue.base_turn], dialogue.pk, dialogue.replaces_id]
    keys.append(comparable(dialogue.context) or dialogue.context)
    return frozenset(hashlib.blake2b(repr(key).encode(), digest_size=16).digest() for key in keys if key)


def splits(study: Study) -> Splits:
    """Stores a split for each dialogue that has its inferences and none yet, and returns them all."""
    while True:
        # The long read holds no lock, which on SQLite would stop every worker.
        members = members_of(study)
        chosen = choose_splits(members, study.seed)
        if not chosen or store_splits(study, chosen, known=sum(bool(each.split) for each in members)):
            break
    members = [each._replace(split=chosen.get(each.pk, each.split)) for each in members]
    earliest, answered = earliest_splits(members), [each for each in members if each.is_answered]
    return Splits(
        {each.public_id: each.split for each in answered},
        {each.public_id for each in answered if not is_offered(each, earliest)},
    )


def dialogues_met_in(study: Study, names: Collection[str]) -> set[int]:
    """The keys of these splits' dialogues, and of their twins."""
    members = members_of(study)
    met = {key for each in members if each.split in names for key in each.keys}
    return {each.pk for each in members if not met.isdisjoint(each.keys)}


def members_of(study: Study) -> list[Member]:
    answered = set(answered_dialogues(study).values_list("pk", flat=True))
    dialogues = study.dialogues.only(
        "study", "public_id", "split", "context", "turns", "base_turn", "replaces"
    )
    return [
        Member(each.pk, each.public_id, each.split, each.pk in answered, twin_keys(each))
        for each in dialogues.order_by("pk").iterator()
    ]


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
    return {
        key: split for split in ORDER[::-1] for each in members if each.split == split for key in each.keys
    }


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
