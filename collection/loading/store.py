"""Adds dialogue records to a study, each dialogue once."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from django.db import transaction

from collection.db.locks import lock_study
from collection.db.prepared import save
from collection.db.steps import in_steps
from collection.lib.chunks import IDS_PER_QUERY
from collection.lib.text import count_of, first_few
from collection.loading.cut_records import check_sizes, gathered
from collection.loading.record_lists import Records
from collection.loading.records import Cut, DialogueRecord
from collection.models import Dialogue, Study, Upload
from collection.models.dialogues import BY_A_MODEL, BY_A_PERSON
from collection.studies.awaited import offer_awaited
from collection.studies.base_turns import NO_CONTEXT, follow_rule
from collection.studies.cuts import (
    ALL,
    conversations_in_use,
    cut_id,
    lacking_turns,
    new_cut,
    note_cuts,
    store_cuts,
    usual_turns,
)

SHOWN_IN_PREVIEW = 3


@dataclass
class LoadResult:
    added: int = 0
    cuts: int = 0  # The rows of new dialogues beyond their first.
    later_cuts: int = 0  # Of dialogues that were already stored.
    already_stored: int = 0
    renamed: int = 0
    without_base_turn: int = 0
    base_turns_set: int = 0  # Of dialogues that were already stored.
    first: list[Dialogue] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, other: "LoadResult") -> None:
        for name, value in vars(other).items():
            vars(self)[name] += value
        del self.first[SHOWN_IN_PREVIEW:]

    def summary(self, study: Study, verb: str = "Added") -> str:
        known = f" ({self.already_stored:,} already there)" if self.already_stored else ""
        rows = f", as {count_of(self.added + self.cuts, 'context')}" if self.cuts else ""
        later = f" {verb} {count_of(self.later_cuts, 'context')} to stored dialogues." * bool(self.later_cuts)
        return f"{verb} {count_of(self.added, 'dialogue')} to {study.name}{rows}{known}.{later}"

    def notes(self) -> list[str]:
        renamed = [f"Ids already in use got a suffix, as in 7-2: {self.renamed:,}."] if self.renamed else []
        return first_few(self.warnings) + renamed


class UniqueIds:
    """Hands out ids that no other dialogue of the study has: `7`, then `7-2`, `7-3`."""

    def __init__(self, taken: set[str], wanted: set[str]) -> None:
        self.taken = taken
        self.wanted = wanted
        self.last_suffix: Counter[str] = Counter()

    def take(self, wish: str, *, is_given: bool = True) -> str:
        """An id that is made up, or has a suffix, gives way to any that the file gives."""
        unique = wish
        while unique in self.taken or (unique in self.wanted and not (is_given and unique == wish)):
            self.last_suffix[wish] += 1
            unique = f"{wish}-{self.last_suffix[wish] + 1}"
        self.taken.add(unique)
        return unique


class DialogueStore:
    """Turns one file's records into the dialogues that the study lacks, and keeps count.

    `rule` gives base turns to the dialogues that have none, and `all` adds to those that have.
    """

    def __init__(self, study: Study, records: Iterable[DialogueRecord], rule: str = "") -> None:
        self.study, self.rule, self.result = study, rule, LoadResult()
        self.wanted_ids = {name for each in records for name in (each.id, *(cut.id for cut in each.cuts))}
        self.first_places: dict[str, str] = {}
        self.already_stored: list[int] = []
        self.lacking_base_turn: list[int] = []
        self.look_at_study()

    def look_at_study(self) -> None:
        rows = self.study.dialogues.values_list("fingerprint", "pk", "base_turn", "public_id", "cut_of")
        self.stored: dict[str, tuple[int, int | None]] = {}
        self.ids = UniqueIds(set(), self.wanted_ids)
        self.stored_cuts = defaultdict[int, dict[int | None, int]](dict)
        for fingerprint, pk, base_turn, public_id, first in rows.iterator():
            if first:
                self.stored_cuts[first][base_turn] = pk
            else:
                self.stored[fingerprint] = pk, base_turn
            self.ids.taken.add(public_id)
        withdrawn = self.study.dialogues.filter(withdrawn=True, cut_of=None).order_by("pk")
        known_as = withdrawn.values_list("replaces", "pk", "public_id", "given_id")
        # Every version points at the earliest, so that one key joins them all.
        self.earlier_version = {name: first or pk for first, pk, *names in known_as for name in names if name}

    def new_dialogues(self, records: Iterable[DialogueRecord]) -> list[Dialogue]:
        """Returns their rows unsaved, each first row before its cuts."""
        rows = [row for each in records if self.is_new(each) for row in self.rows_of(each)]
        dialogues = [each for each in rows if not each.cut_of]
        lacking = sum(not (each.base_turn or each.awaits_selection) for each in dialogues)
        self.result.add(LoadResult(added=len(dialogues), without_base_turn=lacking, first=dialogues))
        self.result.cuts += len(rows) - len(dialogues)
        return rows

    def is_new(self, record: DialogueRecord) -> bool:
        warn = self.result.warnings.append
        if first_place := self.first_places.get(record.fingerprint):
            warn(f"{record.place} repeats {first_place}; it is stored once.")
            return False
        self.first_places[record.fingerprint] = record.place
        if record.fingerprint not in self.stored:
            return True
        pk, base_turn = self.stored[record.fingerprint]
        self.result.already_stored += 1
        self.already_stored.append(pk)
        if base_turn is None:
            self.lacking_base_turn.append(pk)
        if not record.cuts and record.base_turn not in {None, base_turn, *self.stored_cuts.get(pk, ())}:
            warn(
                f"{record.place} is already stored without base turn {record.base_turn}, and stays so. "
                "Change its base turn in the admin, or list both to have both."
            )
        return False

    def rows_of(self, record: DialogueRecord) -> list[Dialogue]:
        public_id = self.ids.take(record.id or record.fingerprint[:10])
        self.result.renamed += bool(record.id) and public_id != record.id
        first = new_dialogue(self.study, record, public_id, self.earlier_version.get(record.id))
        ruled = []
        if self.rule and not first.base_turn:
            ruled = follow_rule(first, self.rule, self.study.min_turns)
        elif self.rule == ALL:
            ruled = usual_turns(first, self.study.min_turns)
        rows = {first.base_turn: first} | {each.turn: given_cut(first, each, record) for each in record.cuts}
        rows |= {turn: new_cut(first, turn, Dialogue.Origin.RULE) for turn in ruled if turn not in rows}
        cuts = [rows[turn] for turn in sorted(filter(None, rows)) if rows[turn] is not first]
        given = {each.id for each in record.cuts}
        for cut in cuts:
            wish = cut.public_id
            cut.public_id = self.ids.take(wish, is_given=wish in given)
            self.result.renamed += wish != cut.public_id
            cut.given_id = wish if wish != cut.public_id and wish in given else ""
        return [first, *cuts]

    def add_listed_cuts(self, records: dict[int, DialogueRecord], upload: Upload | None) -> None:
        """Gives stored dialogues, by their keys, the base turns that their records list and they lack."""
        stored = conversations_in_use(self.study).filter(pk__in=records).order_by("pk")
        for first in stored.filter(base_turn=None):
            first.base_turn, first.score = records[first.pk].base_turn, records[first.pk].score
            first.origin, first.awaits_selection, first.skip_reason = Dialogue.Origin.FILE, False, ""
            first.save()
            self.result.base_turns_set += 1
        offer_awaited(records.keys())
        cuts = []
        for first, turns in lacking_turns({each: records[each.pk].base_turns for each in stored}).items():
            record = records[first.pk]
            given = {each.turn: each for each in record.cuts}
            cuts += [given_cut(first, given.get(turn, Cut(turn)), record) for turn in turns]
        store_cuts(self.study, cuts, upload)
        self.result.later_cuts += len(cuts)

    def note_stored_ones(self, upload: Upload) -> None:
        """Records that the file holds these too, unless it only repeats the last load of its name."""
        last = upload.study.uploads.filter(name=upload.name, dialogues__isnull=False).exclude(pk=upload.pk)
        held = Dialogue.objects.filter(uploads__in=last.order_by("-pk").values("pk")[:1])
        cuts = [cut for pk in self.already_stored for cut in self.stored_cuts.get(pk, {}).values()]
        has_added, stored = self.result.added or upload.dialogues.exists(), self.already_stored + cuts
        if has_added or set(held.values_list("pk", flat=True)) != set(stored):
            for some in in_steps(stored, IDS_PER_QUERY):
                with transaction.atomic():
                    lock_study(self.study.pk)
                    upload.dialogues.add(*Dialogue.objects.filter(pk__in=some).values_list("pk", flat=True))


def save_dialogues(dialogues: list[Dialogue], upload: Upload | None) -> None:
    """Stores the rows in their order. A cut can point at its first row only once that has a key."""
    cuts = {index: each.cut_of for index, each in enumerate(dialogues) if each.cut_of}
    for index in cuts:
        dialogues[index].cut_of = None
    Dialogue.objects.bulk_create(dialogues, batch_size=200)
    for index, first in cuts.items():
        dialogues[index].cut_of = first
        save(dialogues[index], ("cut_of",))
    if upload:
        upload.dialogues.add(*dialogues)


@transaction.atomic
def store_dialogues(
    study: Study, records: Records | list[DialogueRecord], upload: Upload | None = None
) -> LoadResult:
    """Stores, in one transaction, those of a few records that the study lacks."""
    lock_study(study.pk)
    check_sizes(study, records := gathered(Records(records)), "")
    store = DialogueStore(study, records)
    save_dialogues(store.new_dialogues(records), upload)
    if store.result.cuts:
        note_cuts(study)
    if upload:
        store.note_stored_ones(upload)
    return store.result


def given_cut(first: Dialogue, cut: Cut, record: DialogueRecord) -> Dialogue:
    """Makes the unsaved row of a file's base turn. An id such as `7@3` follows its first row's."""
    row = new_cut(first, cut.turn, Dialogue.Origin.FILE)
    if cut.id not in {"", cut_id(record.id, cut.turn)}:
        row.public_id = cut.id
    row.score, row.metadata = cut.score, first.metadata if cut.metadata is None else cut.metadata
    return row


def marked_authors(record: DialogueRecord) -> dict[str, object]:
    """Keeps an export's mark on each turn, so that a model's doesn't pass for a person's here."""
    marks = record.metadata.get("authors")
    if not (isinstance(marks, list) and len(marks) == len(record.turns)):
        return {}
    if not all(each == BY_A_PERSON or str(each).startswith(BY_A_MODEL) for each in marks):
        return {}
    return {"authors": marks, "metadata": {key: x for key, x in record.metadata.items() if key != "authors"}}


def new_dialogue(study: Study, record: DialogueRecord, public_id: str, replaces_id: int | None) -> Dialogue:
    return record.as_dialogue(
        **marked_authors(record),
        study=study,
        public_id=public_id,
        given_id="" if public_id == record.id else record.id,
        replaces_id=replaces_id,
        fingerprint=record.fingerprint,
        responder=study.responder,
        origin=Dialogue.Origin.FILE if record.base_turn else Dialogue.Origin.MODEL,
        awaits_selection=record.base_turn is None and bool(record.context),
        skip_reason="" if record.base_turn or record.context else NO_CONTEXT,
    )
