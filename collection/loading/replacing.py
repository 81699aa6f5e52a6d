"""Puts a mended file's dialogues in place of the stored ones that it gives other text for."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from django.contrib.auth.models import User
from django.db.models import QuerySet

from collection.batches.handover import Handover
from collection.batches.removal import delete_dialogues, reinstate_dialogues, seen_among, withdraw_dialogues
from collection.db.locks import lock
from collection.db.steps import in_steps
from collection.lib.chunks import in_chunks_by_size
from collection.lib.redaction import ERASED
from collection.lib.shown_fields import plain_name
from collection.lib.text import count_of, first_few, words
from collection.loading.namesakes import key_of, namesakes
from collection.loading.record_lists import Records
from collection.loading.records import DialogueRecord
from collection.models import Dialogue, Study, Task
from collection.models.tasks import SEEN
from collection.studies.cuts import (
    CHARACTERS_PER_STEP,
    conversations_in_use,
    cut_id,
    free_ids,
    of_conversations,
)

DIALOGUES_PER_STEP = 200
LIKENESS_OF_A_VERSION = 0.5
# An id that a file gives to all its records would otherwise have every pair compared.
MOST_NAMESAKES_COMPARED = 20


class Replacement:
    """One load's replacing. Each dialogue leaves in the transaction that stores its successor."""

    def __init__(self, study: Study, records: Records, *, actor: User | None) -> None:
        self.study, self.actor, self.fingerprints = study, actor, {each.fingerprint for each in records}
        self.successors = successors_in(study, records, self.fingerprints)
        heirs = set(self.successors.values())
        # A record that shares a successor's id is stored with it, since the id may be free only then.
        self.key_of = {each.fingerprint: key_of(each) for each in records if each.fingerprint in heirs}
        self.records: dict[str, list[DialogueRecord]] = {key: [] for key in self.key_of.values()}
        for record in records.where(self.holds):
            self.records[key_of(record)].append(record)
        self.withdrawn: list[str] = []
        self.deleted: list[str] = []
        self.left_for_a_launch: Counter[int] = Counter()
        self.unpicked = 0
        self.rows_replaced = 0

    def holds(self, record: DialogueRecord) -> bool:
        return key_of(record) in self.records

    def steps(self, weight_of: Callable[[DialogueRecord], tuple[int, int]]) -> Iterator[list[int]]:
        """Yields the outdated dialogues a few at a time, and those that share an id together."""
        by_key = defaultdict(list)
        for pk, fingerprint in self.successors.items():
            by_key[self.key_of[fingerprint]].append(pk)
        seen = seen_conversations(self.study.dialogues.all())

        def weight(key: str) -> tuple[int, int]:
            rows, size = zip(*map(weight_of, self.records[key]), strict=True)
            return sum(rows), sum(size)

        # An unseen dialogue frees all the money that its successor needs, so those go first.
        keys = sorted(by_key, key=lambda key: seen.issuperset(by_key[key]))
        for [some] in in_steps(in_chunks_by_size(keys, weight, DIALOGUES_PER_STEP, CHARACTERS_PER_STEP), 1):
            yield [pk for key in some for pk in by_key[key]]

    @contextmanager
    def making_way(self, ids: list[int]) -> Iterator[list[DialogueRecord]]:
        """Deletes these dialogues, or withdraws those that were seen. Yields the records that follow them."""
        outdated = self.study.dialogues.filter(of_conversations(ids))
        lock(study=self.study.pk, tasks=self.study.tasks.filter(dialogue__in=outdated))
        old_rows, seen = rows_in_use(outdated), seen_conversations(outdated)
        handover = Handover(self.study, [pk for rows in old_rows.values() for pk in rows])
        for remove, firsts, removed in (
            (withdraw_dialogues, seen, self.withdrawn),
            (delete_dialogues, set(ids) - seen, self.deleted),
        ):
            dialogues = self.study.dialogues.filter(of_conversations(firsts))
            if names := list(
                dialogues.filter(cut_of=None).order_by("pk").values_list("public_id", flat=True)
            ):
                remove(self.study, dialogues, actor=self.actor)
                removed += names
        give_back_ids(self.study, self.fingerprints)
        keys = dict.fromkeys(self.key_of[self.successors[pk]] for pk in ids)
        yield [record for key in keys for record in self.records[key]]
        successors = self.study.dialogues.filter(fingerprint__in=[self.successors[pk] for pk in ids])
        stored = dict(successors.values_list("fingerprint", "pk"))
        following = self.study.dialogues.filter(of_conversations(list(stored.values())))
        reinstate_dialogues(self.study, following, actor=self.actor)
        new_rows = rows_in_use(following)
        heirs = {
            old: new
            for pk in sorted(ids, key=lambda pk: pk in seen)
            for old, new in zip(old_rows[pk], new_rows[stored[self.successors[pk]]], strict=False)
        }
        self.rows_replaced += len(heirs)
        self.left_for_a_launch.update(handover.give_to(heirs))
        self.unpicked += (
            successors.filter(awaits_selection=False, kept_rooms__isnull=False).distinct().count()
        )

    def notes(self) -> list[str]:
        """Says what was removed, and what is left to do."""
        notes = [
            note.format(
                f"{count_of(len(ids), 'dialogue')} that the file replaces", ", ".join(first_few(ids, 5))
            )
            for note, ids in [
                ("Withdrew {}: {}. Their work is kept.", self.withdrawn),
                ("Deleted {}: {}.", self.deleted),
            ]
            if ids
        ]
        notes += [
            f"Launch Stage {stage} again to offer {count_of(count, 'replacement')} "
            "that no running batch can pay for."
            for stage, count in self.left_for_a_launch.items()
            if count
        ]
        if self.unpicked:
            notes.append(
                f"On offer as soon as you set a base turn: {count_of(self.unpicked, 'replacement')}."
            )
        return notes


def seen_conversations(rows: QuerySet[Dialogue]) -> set[int]:
    return {first or pk for pk, first in seen_among(rows).values_list("pk", "cut_of")}


def rows_in_use(rows: QuerySet[Dialogue]) -> defaultdict[int, list[int]]:
    """Lists each dialogue's rows that get work, the shortest first."""
    found = defaultdict(list)
    for pk, first in rows.filter(withdrawn=False).order_by("base_turn").values_list("pk", "cut_of"):
        found[first or pk].append(pk)
    return found


def successors_in(study: Study, records: Records, fingerprints: Collection[str]) -> dict[int, str]:
    """Finds, for each outdated dialogue, the fingerprint of the record that takes its place.

    Unrelated dialogues can share an id, so a record replaces only one: the most like it. A file that mends
    nothing new replaces only earlier versions that were kept beside its own.
    """
    taken = namesakes(study, records, fingerprints)
    clashing = {each.fingerprint: each for each in records if key_of(each) in taken}
    in_use = set(conversations_in_use(study).values_list("fingerprint", flat=True))
    mended = {key: each for key, each in clashing.items() if key not in in_use}
    stored = study.dialogues.only("study", "context", "turns").in_bulk(
        {pk for name in {key_of(each) for each in (mended or clashing).values()} for pk in taken[name]}
    )
    successors: dict[int, str] = {}
    for fingerprint, record in (mended or clashing).items():
        compared = [pk for pk in taken[key_of(record)][:MOST_NAMESAKES_COMPARED] if pk not in successors]
        scores = {pk: likeness(record, stored[pk]) for pk in compared}
        closest = max(scores, key=scores.__getitem__, default=None)
        if closest and (mended or scores[closest] >= LIKENESS_OF_A_VERSION):
            successors[closest] = fingerprint
            taken[key_of(record)].remove(closest)
    return successors


def mended_metadata(study: Study, records: list[DialogueRecord], kept: set[str]) -> list[Dialogue]:
    """Returns the stored rows whose metadata one of a few records changes, with the record's put in.

    A field that the file lacks is kept, and one that was erased stays so. One that a worker was shown is
    kept too, and its dialogue's id is added to `kept`.
    """
    given = {each.fingerprint: each for each in reversed(records) if each.metadata}
    firsts = dict(study.dialogues.filter(fingerprint__in=given).values_list("pk", "fingerprint"))
    stored, mended = study.dialogues.only("study", "public_id", "cut_of", "base_turn", "metadata"), []
    stored = stored.filter(of_conversations(firsts.keys()))
    seen = set(Task.objects.filter(SEEN, dialogue__in=stored).values_list("dialogue", flat=True))
    for each in stored:
        record = given[firsts[each.conversation_id]]
        own = next((cut.metadata for cut in record.cuts if cut.turn == each.base_turn), None)
        offered = (record.metadata if own is None else own).items()
        fields = {name: new for name, new in offered if each.metadata.get(name) not in (new, ERASED)}
        if shown := [name for name in fields if each.pk in seen and is_shown(study, name)]:
            fields = {name: new for name, new in fields.items() if name not in shown}
            kept.add(each.public_id)
        if fields:
            each.metadata |= fields
            mended.append(each)
    return mended


def is_shown(study: Study, field: str) -> bool:
    """Whether workers see this field of the metadata, or a part of it."""
    return any(plain_name(field) in {name, name.partition(".")[0]} for name in map(plain_name, study.show))


def likeness(record: DialogueRecord, dialogue: Dialogue) -> float:
    """Returns the share of their words that the two have in common, as Dice's coefficient."""
    one, other = (set(words(" ".join([each.context, *each.turns]))) for each in (record, dialogue))
    return 2 * len(one & other) / max(1, len(one) + len(other))


def give_back_ids(study: Study, fingerprints: Collection[str]) -> None:
    """Renames a mended dialogue that an earlier load stored as `bakery-2` to `bakery`."""
    renamed = study.dialogues.filter(cut_of=None).exclude(given_id="")
    seen = seen_conversations(study.dialogues.filter(of_conversations(renamed)))
    for dialogue in (each for each in renamed if each.pk not in seen):
        if dialogue.fingerprint in fingerprints and not study.dialogues.filter(public_id=dialogue.given_id):
            for pk, name, turn in dialogue.cuts.values_list("pk", "public_id", "base_turn"):
                if name == cut_id(dialogue.public_id, turn):
                    [name] = free_ids(study.pk, [cut_id(dialogue.given_id, turn)])
                    Dialogue.objects.filter(pk=pk).update(public_id=name)
            dialogue.public_id, dialogue.given_id = dialogue.given_id, ""
            dialogue.save(update_fields=["public_id", "given_id"])
