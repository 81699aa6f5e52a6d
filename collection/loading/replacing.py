"""Puts a mended file's dialogues in place of the stored ones that it gives other text for."""

from collections.abc import Collection
from itertools import chain

from django.contrib.auth.models import User

from collection.batches.handover import Handover
from collection.batches.removal import delete_dialogues, reinstate_dialogues, seen_among, withdraw_dialogues
from collection.db.locks import lock
from collection.lib.chunks import IDS_PER_QUERY, in_chunks
from collection.lib.redaction import ERASED
from collection.lib.text import count_of, first_few, words
from collection.loading.namesakes import key_of, namesakes
from collection.loading.records import DialogueRecord
from collection.models import Dialogue, Study

LIKENESS_OF_A_VERSION = 0.5
# An id that a file gives to all its records would otherwise have every pair compared.
MOST_NAMESAKES_COMPARED = 20


class Replacement:
    """One load's replacing, in one transaction: `make_way`, then the records are stored, then `hand_over`."""

    def __init__(self, study: Study, records: list[DialogueRecord], *, actor: User | None) -> None:
        lock(study=study.pk, tasks=study.tasks.all())
        self.study, self.actor, self.fingerprints = study, actor, {each.fingerprint for each in records}
        self.successors = successors_in(study, records)
        self.outdated = study.dialogues.filter(pk__in=self.successors)
        self.seen = set(seen_among(self.outdated).values_list("pk", flat=True))
        self.handover = Handover(study, self.successors)

    def make_way(self) -> list[str]:
        """Deletes the outdated dialogues, or withdraws those that were seen. Returns what it did."""
        notes = []
        seen, unseen = self.outdated.filter(pk__in=self.seen), self.outdated.exclude(pk__in=self.seen)
        for remove, dialogues, note in (
            (withdraw_dialogues, seen, "Withdrew {}: {}. Their work is kept."),
            (delete_dialogues, unseen, "Deleted {}: {}."),
        ):
            if ids := list(dialogues.order_by("pk").values_list("public_id", flat=True)):
                remove(self.study, dialogues, actor=self.actor)
                which = f"{count_of(len(ids), 'dialogue')} that the file replaces"
                notes.append(note.format(which, ", ".join(first_few(ids, 5))))
        give_back_ids(self.study, self.fingerprints)
        return notes

    def hand_over(self) -> list[str]:
        """Gives the stored successors their places in the running batches. Returns what is left to do."""
        successors = self.study.dialogues.filter(fingerprint__in=self.successors.values())
        reinstate_dialogues(self.study, successors, actor=self.actor)
        stored = dict(successors.values_list("fingerprint", "pk"))
        # An unseen dialogue has freed all the money that its successor needs, so those go first.
        in_order = sorted(self.successors, key=lambda pk: pk in self.seen)
        left = self.handover.give_to({pk: stored[self.successors[pk]] for pk in in_order})
        notes = [
            f"Launch Stage {stage} again to offer {count_of(count, 'replacement')} "
            "that no running batch can pay for."
            for stage, count in left.items()
            if count
        ]
        unpicked = successors.filter(awaits_selection=False, kept_rooms__isnull=False).distinct().count()
        if unpicked:
            notes.append(f"On offer as soon as you set a base turn: {count_of(unpicked, 'replacement')}.")
        return notes


def successors_in(study: Study, records: list[DialogueRecord]) -> dict[int, str]:
    """Finds, for each outdated dialogue, the fingerprint of the record that takes its place.

    Unrelated dialogues can share an id, so a record replaces only one: the most like it. A file that mends
    nothing new replaces only earlier versions that were kept beside its own.
    """
    by_fingerprint = {each.fingerprint: each for each in records}
    taken = namesakes(study, records, by_fingerprint)
    clashing = {key: each for key, each in by_fingerprint.items() if key_of(each) in taken}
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
    """Returns the stored dialogues whose metadata a record changes, with the record's put in.

    A field that the file lacks is kept, and one that was erased stays so.
    """
    given = {each.fingerprint: each.metadata for each in reversed(records) if each.metadata}
    stored, mended = study.dialogues.only("study", "fingerprint", "metadata"), []
    pages = (stored.filter(fingerprint__in=some) for some in in_chunks(given, IDS_PER_QUERY))
    for each in chain.from_iterable(pages):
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
