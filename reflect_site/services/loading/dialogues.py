"""Loads a file of dialogues, in steps that hold up no worker.

The new dialogues stay hidden until all are stored. What the file changes in stored dialogues follows, a few
at a time, and loading the file again finishes what a crash left of that.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.db import transaction

from collection.db.locks import lock_study
from collection.db.prepared import save
from collection.db.staging import Staging, between_loads, overtaken, staged_load
from collection.db.steps import in_steps
from collection.lib.chunks import in_chunks
from collection.lib.errors import Note, Remedy, as_notes
from collection.lib.text import count_of
from collection.loading.namesakes import refuse_clashes
from collection.loading.original_replies import COMPLETED_FIELDS, original_replies
from collection.loading.record_lists import Records
from collection.loading.records import DialogueRecord
from collection.loading.replacing import DIALOGUES_PER_STEP, Replacement, give_back_ids, mended_metadata
from collection.loading.store import DialogueStore, save_dialogues, with_base_turns_apart
from collection.loading.work_records import Contents
from collection.models import (
    PendingLoad,
    Study,
    Upload,
)
from collection.studies.base_turns import set_base_turns
from collection.studies.catalog import ensure_study
from reflect_site.services.loading.destination import Destination
from reflect_site.services.loading.results import Loaded, notes_on

NEW_PER_STEP, CHARACTERS_PER_STEP = 1_000, 2_000_000


def load_dialogues(into: Destination, contents: Contents, *, dry_run: bool) -> Loaded:
    """Refuses a record with a stored dialogue's id and other text, without `replace` or `keep_both`."""
    study = into.planned()
    if dry_run:
        return DialogueLoad(into, study, contents, None).run()
    before = ensure_study(into.name)
    study.pk = before.pk
    with staged_load(before, PendingLoad.Kind.DIALOGUES, into.watcher) as staging, ExitStack() as locks:
        # Replacing deletes dialogues, which hidden labels or replies could be about.
        for kind in [PendingLoad.Kind.LABELS, PendingLoad.Kind.SYSTEM] if into.replace else []:
            locks.enter_context(between_loads(before, kind, into.watcher))
        return DialogueLoad(into, study, contents, staging).run()


class DialogueLoad:
    """Without `staging`, it is a dry run."""

    def __init__(self, into: Destination, study: Study, contents: Contents, staging: Staging | None) -> None:
        self.into, self.study, self.contents, self.staging = into, study, contents, staging
        self.completed, records = original_replies(study, contents.dialogues)
        self.records = with_base_turns_apart(study, records)
        if not (into.replace or into.keep_both):
            self.refuse_clashes()
        self.replacement = Replacement(study, self.records, actor=into.actor) if into.replace else None
        self.store = DialogueStore(study, self.records, contents.options.base_turn)
        self.upload: Upload | None = None

    def refuse_clashes(self) -> None:
        if stored := set(self.study.dialogues.values_list("fingerprint", flat=True)):
            in_file = {each.fingerprint for each in self.records if each.fingerprint in stored}
            refuse_clashes(
                self.study, self.records.where(lambda each: each.fingerprint not in stored), in_file
            )

    def run(self) -> Loaded:
        known = self.records.where(lambda each: each.metadata and each.fingerprint in self.store.stored)
        self.add_new_dialogues()
        notes = self.replace(self.replacement) if self.replacement and self.study.pk else []
        notes += self.mend_metadata(known)
        for dialogues in in_steps(self.completed, DIALOGUES_PER_STEP):
            with self.step():
                for dialogue in dialogues:
                    save(dialogue, COMPLETED_FIELDS)
        for ids in in_steps(self.store.lacking_base_turn if self.store.rule else [], DIALOGUES_PER_STEP):
            with self.step():
                self.store.result.base_turns_set += set_base_turns(self.study, self.store.rule, ids)[0]
        if self.upload:
            self.store.note_stored_ones(self.upload)
        return self.result(notes)

    def add_new_dialogues(self) -> None:
        records, watcher = self.records, self.into.watcher
        if replacement := self.replacement:
            records = records.where(lambda each: not replacement.holds(each))
        if len(records) > NEW_PER_STEP:
            watcher.start("Storing dialogues" if self.staging else "Checking dialogues", len(records))
        if not self.staging:
            for page in pages_of(records):
                self.store.new_dialogues(page)
                watcher.advance(len(page))
            return
        with self.staging.step() as study:
            self.upload = self.into.upload_in(study)
        for [(count, dialogues)] in in_steps(
            ((len(p), self.store.new_dialogues(p)) for p in pages_of(records)), 1
        ):
            with self.staging.step():
                save_dialogues(dialogues, self.upload)
            watcher.advance(count)
        with self.staging.reveal() as study:
            self.into.settle(study)
            if (study.responder, study.min_turns) != (self.study.responder, self.study.min_turns):
                raise overtaken()
        self.into.source = self.upload

    @contextmanager
    def step(self) -> Iterator[None]:
        """Opens one transaction for changes to stored dialogues, which a dry run takes back."""
        with transaction.atomic():
            lock_study(self.study.pk)
            yield
            transaction.set_rollback(not self.staging)

    def replace(self, replacement: Replacement) -> list[Note]:
        with self.step():
            give_back_ids(self.study, replacement.fingerprints)
        for ids in replacement.steps():
            with self.step(), replacement.making_way(ids) as records:
                self.store.look_at_study()
                save_dialogues(self.store.new_dialogues(records), self.upload)
        return as_notes(replacement.notes(), "replaced")

    def mend_metadata(self, known: Records) -> list[Note]:
        count, first_places = 0, self.store.first_places
        firsts = (each for each in known if first_places[each.fingerprint] == each.place)
        if self.into.replace:
            for records in in_steps(firsts, DIALOGUES_PER_STEP):
                with self.step():
                    for dialogue in mended_metadata(self.study, records):
                        save(dialogue, ("metadata",))
                        count += 1
        else:
            count = sum(
                len(mended_metadata(self.study, some)) for some in in_chunks(firsts, DIALOGUES_PER_STEP)
            )
        which = f"The file has other metadata for {count_of(count, 'stored dialogue')}"
        if self.into.replace:
            return [Note(f"{which}, which now have it.", "metadata_replaced")] * bool(count)
        remedy = Remedy("To take the file's", replace=True)
        return [Note(f"{which}. They keep their own.", "other_metadata", (remedy,))] * bool(count)

    def result(self, notes: list[Note]) -> Loaded:
        contents, result, verb = self.contents, self.store.result, "Added" if self.staging else "Would add"
        notes += notes_on(contents)
        result.already_stored += len(contents.dialogues) - len(self.records)
        summary = result.summary(self.study, verb)
        if result.base_turns_set:
            summary += f" {verb} a base turn to {count_of(result.base_turns_set, 'stored dialogue')}."
        if attached := len(self.completed):
            summary += f" {verb} the original reply to {count_of(attached, 'dialogue')} of finished work."
        if result.without_base_turn and contents.options.base_turn != "none":
            lacking = count_of(result.without_base_turn, "dialogue")
            remedy = Remedy(
                "To set the first turn (or the last, or a number) as you load it again", base_turn="first"
            )
            notes.append(
                Note(f"Without a base turn, and so not for Stage 1: {lacking}.", "no_base_turn", (remedy,))
            )
        notes += as_notes(contents.warnings + result.notes(), "file_warning")
        replaced = len(self.replacement.successors) if self.replacement else 0
        return Loaded(result.added, summary, notes, replaced, first=result.first)


def pages_of(records: Records) -> Iterator[list[DialogueRecord]]:
    """Divides the records by their number and by their size, since a transaction's time grows with both."""
    page, size = [], 0
    for record in records:
        page.append(record)
        size += sum(map(len, [record.context, *record.turns, str(record.metadata)]))
        if len(page) == NEW_PER_STEP or size >= CHARACTERS_PER_STEP:
            yield page
            page, size = [], 0
    if page:
        yield page
