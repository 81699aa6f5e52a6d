"""Adds dialogue records to a study, each dialogue once."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from django.db import transaction

from collection.db.locks import lock_study
from collection.db.steps import in_steps
from collection.lib.chunks import IDS_PER_QUERY
from collection.lib.text import count_of, first_few
from collection.loading.record_lists import Records
from collection.loading.records import DialogueRecord
from collection.models import Dialogue, Study, Upload
from collection.studies.base_turns import NO_CONTEXT, follow_rule

SHOWN_IN_PREVIEW = 3
ANOTHER_BASE_TURN = "base turn "


@dataclass
class LoadResult:
    added: int = 0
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
        return f"{verb} {count_of(self.added, 'dialogue')} to {study.name}{known}."

    def notes(self) -> list[str]:
        renamed = [f"Ids already in use got a suffix, as in 7-2: {self.renamed:,}."] if self.renamed else []
        return first_few(self.warnings) + renamed


class UniqueIds:
    """Hands out ids that no other dialogue of the study has: `7`, then `7-2`, `7-3`."""

    def __init__(self, taken: set[str], wanted: set[str]) -> None:
        self.taken = taken
        self.wanted = wanted
        self.last_suffix: Counter[str] = Counter()

    def take(self, wish: str) -> str:
        unique = wish
        while unique in self.taken or (unique != wish and unique in self.wanted):
            self.last_suffix[wish] += 1
            unique = f"{wish}-{self.last_suffix[wish] + 1}"
        self.taken.add(unique)
        return unique


def with_base_turns_apart(study: Study, records: Records) -> Records:
    """Makes an item of each base turn that a file gives to one dialogue, as workers see other turns of it."""
    stored = dict(study.dialogues.values_list("fingerprint", "base_turn"))
    main: dict[str, int] = {}
    for record in records:
        if record.base_turn and (
            record.fingerprint not in main or record.base_turn == stored.get(record.fingerprint)
        ):
            main[record.fingerprint] = record.base_turn

    def apart(record: DialogueRecord) -> DialogueRecord:
        is_another = record.base_turn not in {None, main.get(record.fingerprint)}
        if not is_another and record.base_turn == stored.get(record.fingerprint, record.base_turn):
            return record
        item = replace(record, identity=f"{ANOTHER_BASE_TURN}{record.base_turn}")
        return item if is_another or item.fingerprint in stored else record

    return records.changed(apart)


class DialogueStore:
    """Turns one file's records into the dialogues that the study lacks, and keeps count.

    `rule` gives a base turn to the dialogues that have none.
    """

    def __init__(self, study: Study, records: Iterable[DialogueRecord], rule: str = "") -> None:
        self.study, self.rule, self.result = study, rule, LoadResult()
        self.wanted_ids = {each.id for each in records}
        self.first_places: dict[str, str] = {}
        self.already_stored: list[int] = []
        self.lacking_base_turn: list[int] = []
        self.look_at_study()

    def look_at_study(self) -> None:
        rows = self.study.dialogues.values_list("fingerprint", "pk", "base_turn", "public_id")
        self.stored: dict[str, tuple[int, int | None]] = {}
        self.ids = UniqueIds(set(), self.wanted_ids)
        for fingerprint, pk, base_turn, public_id in rows.iterator():
            self.stored[fingerprint] = pk, base_turn
            self.ids.taken.add(public_id)
        withdrawn = self.study.dialogues.filter(withdrawn=True).order_by("pk")
        known_as = withdrawn.values_list("pk", "public_id", "given_id")
        self.earlier_version = {name: pk for pk, *names in known_as for name in names if name}

    def new_dialogues(self, records: Iterable[DialogueRecord]) -> list[Dialogue]:
        """Returns them unsaved."""
        dialogues = [self.dialogue_of(each) for each in records if self.is_new(each)]
        lacking = sum(not (each.base_turn or each.awaits_selection) for each in dialogues)
        self.result.add(LoadResult(added=len(dialogues), without_base_turn=lacking, first=dialogues))
        return dialogues

    def is_new(self, record: DialogueRecord) -> bool:
        warn = self.result.warnings.append
        if first_place := self.first_places.get(record.fingerprint):
            warn(f"{record.place} repeats {first_place}; it is stored once.")
            return False
        self.first_places[record.fingerprint] = record.place
        if record.fingerprint not in self.stored:
            if record.identity.startswith(ANOTHER_BASE_TURN):
                warn(f"{record.place} repeats a dialogue with another base turn; both are stored.")
            return True
        pk, base_turn = self.stored[record.fingerprint]
        self.result.already_stored += 1
        self.already_stored.append(pk)
        if base_turn is None:
            self.lacking_base_turn.append(pk)
        if record.base_turn not in {None, base_turn}:
            warn(
                f"{record.place} is already stored without base turn {record.base_turn}, and stays so. "
                "Change its base turn in the admin."
            )
        return False

    def dialogue_of(self, record: DialogueRecord) -> Dialogue:
        public_id = self.ids.take(record.id or record.fingerprint[:10])
        self.result.renamed += bool(record.id) and public_id != record.id
        dialogue = new_dialogue(self.study, record, public_id, self.earlier_version.get(record.id))
        if self.rule and not dialogue.base_turn:
            follow_rule(dialogue, self.rule, self.study.min_turns)
        return dialogue

    def note_stored_ones(self, upload: Upload) -> None:
        """Records that the file holds these too, unless it only repeats the last load of its name."""
        last = upload.study.uploads.filter(name=upload.name, dialogues__isnull=False).exclude(pk=upload.pk)
        held = Dialogue.objects.filter(uploads__in=last.order_by("-pk").values("pk")[:1])
        if self.result.added or set(held.values_list("pk", flat=True)) != set(self.already_stored):
            for some in in_steps(self.already_stored, IDS_PER_QUERY):
                with transaction.atomic():
                    lock_study(self.study.pk)
                    upload.dialogues.add(*Dialogue.objects.filter(pk__in=some).values_list("pk", flat=True))


def save_dialogues(dialogues: list[Dialogue], upload: Upload | None) -> None:
    Dialogue.objects.bulk_create(dialogues, batch_size=200)
    if upload:
        upload.dialogues.add(*dialogues)


@transaction.atomic
def store_dialogues(
    study: Study, records: Records | list[DialogueRecord], upload: Upload | None = None
) -> LoadResult:
    """Stores, in one transaction, those of a few records that the study lacks."""
    lock_study(study.pk)
    store = DialogueStore(study, records)
    save_dialogues(store.new_dialogues(records), upload)
    if upload:
        store.note_stored_ones(upload)
    return store.result


def new_dialogue(study: Study, record: DialogueRecord, public_id: str, replaces_id: int | None) -> Dialogue:
    return record.as_dialogue(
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
