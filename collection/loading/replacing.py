"""Puts a mended file's dialogues in place of the stored ones that it gives other text for."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.contrib.auth.models import User

from collection.batches.handover import Handover
from collection.batches.removal import delete_dialogues, reinstate_dialogues, seen_among, withdraw_dialogues
from collection.db.locks import lock
from collection.db.steps import in_steps
from collection.lib.redaction import ERASED
from collection.lib.text import count_of, first_few, words
from collection.loading.namesakes import key_of, namesakes
from collection.loading.record_lists import Records
from collection.loading.records import DialogueRecord
from collection.models import Dialogue, Study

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

    def holds(self, record: DialogueRecord) -> bool:
        return key_of(record) in self.records

    def steps(self) -> Iterator[list[int]]:
        """Yields the outdated dialogues a few at a time, and those that share an id together."""
        by_key = defaultdict(list)
        for pk, fingerprint in self.successors.items():
            by_key[self.key_of[fingerprint]].append(pk)
        seen = set(seen_among(self.study.dialogues.all()).values_list("pk", flat=True))
        # An unseen dialogue frees all the money that its successor needs, so those go first.
        for groups in in_steps(sorted(by_key.values(), key=seen.issuperset), DIALOGUES_PER_STEP):
            yield [pk for group in groups for pk in group]

    @contextmanager
    def making_way(self, ids: list[int]) -> Iterator[list[DialogueRecord]]:
        """Deletes these dialogues, or withdraws those that were seen. Yields the records that follow them."""
        lock(study=self.study.pk, tasks=self.study.tasks.filter(dialogue__in=ids))
        outdated, handover = self.study.dialogues.filter(pk__in=ids), Handover(self.study, ids)
        seen = set(seen_among(outdated).values_list("pk", flat=True))
        for remove, dialogues, removed in (
            (withdraw_dialogues, outdated.filter(pk__in=seen), self.withdrawn),
            (delete_dialogues, outdated.exclude(pk__in=seen), self.deleted),
        ):
            if names := list(dialogues.order_by("pk").values_list("public_id", flat=True)):
                remove(self.study, dialogues, actor=self.actor)
                removed += names
        give_back_ids(self.study, self.fingerprints)
        keys = dict.fromkeys(self.key_of[self.successors[pk]] for pk in ids)
        yield [record for key in keys for record in self.records[key]]
        successors = self.study.dialogues.filter(fingerprint__in=[self.successors[pk] for pk in ids])
        reinstate_dialogues(self.study, successors, actor=self.actor)
        stored = dict(successors.values_list("fingerprint", "pk"))
        in_order = sorted(ids, key=lambda pk: pk in seen)
        self.left_for_a_launch.update(handover.give_to({pk: stored[self.successors[pk]] for pk in in_order}))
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


def successors_in(study: Study, records: Records, fingerprints: Collection[str]) -> dict[int, str]:
    """Finds, for each outdated dialogue, the fingerprint of the record that takes its place.

    Unrelated dialogues can share an id, so a record replaces only one: the most like it. A file that mends
    nothing new replaces only earlier versions that were kept beside its own.
    """
    taken = namesakes(study, records, fingerprints)
    clashing = {each.fingerprint: each for each in records if key_of(each) in taken}
    in_use = set(study.dialogues.filter(withdrawn=False).values_list("fingerprint", flat=True))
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


def mended_metadata(study: Study, records: list[DialogueRecord]) -> list[Dialogue]:
    """Returns the stored dialogues whose metadata one of a few records changes, with the record's put in.

    A field that the file lacks is kept, and one that was erased stays so.
    """
    given = {each.fingerprint: each.metadata for each in reversed(records) if each.metadata}
    stored, mended = study.dialogues.only("study", "fingerprint", "metadata"), []
    for each in stored.filter(fingerprint__in=given):
        offered = given[each.fingerprint].items()
        fields = {name: new for name, new in offered if each.metadata.get(name) not in (new, ERASED)}
        if fields:
            each.metadata |= fields
            mended.append(each)
    return mended


def likeness(record: DialogueRecord, dialogue: Dialogue) -> float:
    """Returns the share of their words that the two have in common, as Dice's coefficient."""
    one, other = (set(words(" ".join([each.context, *each.turns]))) for each in (record, dialogue))
    return 2 * len(one & other) / max(1, len(one) + len(other))


def give_back_ids(study: Study, fingerprints: Collection[str]) -> None:
    """Renames a mended dialogue that an earlier load stored as `bakery-2` to `bakery`."""
    renamed = study.dialogues.exclude(given_id="")
    for dialogue in renamed.exclude(pk__in=seen_among(renamed)):
        if dialogue.fingerprint in fingerprints and not study.dialogues.filter(public_id=dialogue.given_id):
            dialogue.public_id, dialogue.given_id = dialogue.given_id, ""
            dialogue.save(update_fields=["public_id", "given_id"])
