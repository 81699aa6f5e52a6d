"""Stored dialogues that a file's record may be a mended version of: by its id or, without one, its turns."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from collection.lib.errors import ReflectError, Remedy
from collection.lib.text import comparable, count_of, first_few
from collection.loading.record_lists import Records
from collection.loading.records import DialogueRecord
from collection.models import Study
from collection.studies.cuts import conversations_in_use

# A turn that more of a file's records have, such as a greeting, points to none of them.
MOST_RECORDS_WITH_A_TURN = 20


def key_of(record: DialogueRecord) -> str:
    return record.id or record.fingerprint


def namesakes(study: Study, records: Records, fingerprints: Collection[str]) -> dict[str, list[int]]:
    """Finds the dialogues that get work and have none of these fingerprints, under the records' keys."""
    found = defaultdict(list)
    rows, outdated = conversations_in_use(study).order_by("pk"), set()
    for pk, fingerprint, *ids in rows.values_list("pk", "fingerprint", "public_id", "given_id"):
        if fingerprint not in fingerprints:
            outdated.add(pk)
            for name in filter(None, ids):
                found[name].append(pk)
    for first, name in study.dialogues.exclude(cut_of=None).values_list("cut_of", "public_id"):
        if first in outdated:
            found[name].append(first)
    return dict(found) | lookalikes(study, records.where(lambda each: not each.id), fingerprints)


def lookalikes(study: Study, records: Records, fingerprints: Collection[str]) -> dict[str, list[int]]:
    """Pairs a record with a dialogue if the turns that both have make up half of each one's text."""
    if not records:
        return {}

    def stored_turns() -> Iterator[tuple[int, set[str]]]:
        rows = conversations_in_use(study).order_by("pk").values_list("pk", "fingerprint", "turns")
        for pk, fingerprint, turns in rows.iterator():
            if fingerprint not in fingerprints:
                yield pk, set(map(comparable, turns))

    # Hashes stand for the study's turns, so that only the shared ones are held as text.
    if not (in_study := {hash(turn) for _, turns in stored_turns() for turn in turns if turn}):
        return {}
    holders, lengths = defaultdict(list), {}
    for record in records:
        key, turns = key_of(record), set(map(comparable, record.turns))
        for turn in turns:
            if hash(turn) in in_study:
                holders[turn].append(key)
                lengths[key] = sum(map(len, turns))
    found = defaultdict(list)
    for pk, turns in stored_turns():
        shared = Counter[str]()
        for turn in turns & holders.keys():
            if len(holders[turn]) <= MOST_RECORDS_WITH_A_TURN:
                shared.update(dict.fromkeys(holders[turn], len(turn)))
        for key, length in shared.items():
            if 2 * length >= max(lengths[key], sum(map(len, turns))):
                found[key].append(pk)
    return dict(found)


def refuse_clashes(study: Study, new: Records, in_file: Collection[str], *, can_replace: bool = True) -> None:
    """Refuses records that may be mended versions of stored dialogues, since both would go to workers.

    `in_file` has the fingerprints of the stored dialogues that the file holds too, which it doesn't mend.
    """
    taken = namesakes(study, new, in_file)
    if not (clashing := new.where(lambda each: key_of(each) in taken)):
        return
    if names := list(dict.fromkeys(each.id for each in clashing if each.id)):
        clash = f"other text under {count_of(len(names), 'id')}"
        others = "other dialogues whose ids only repeat"
    else:
        names = [each.place for each in clashing]
        clash, others = f"another version of {count_of(len(names), 'record')}", "meant to be so alike"
    mend = [Remedy("If the file mends what is stored", replace=True)] if can_replace else []
    work = "" if can_replace else " The file holds finished work, which can't be put in their place."
    raise ReflectError(
        f"Nothing was stored, because {study.name} has {clash} "
        f"of the file: {', '.join(first_few(names, 5))}.{work}",
        *mend,
        Remedy(f"If they are {others}", keep_both=True),
        code="same_ids",
    )
