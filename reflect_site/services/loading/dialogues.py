"""Loads a file of dialogues, in steps that hold up no worker.

The new dialogues stay hidden until all are stored. What the file changes in stored dialogues follows, a few
at a time, and loading the file again finishes what a crash left of that.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from django.db import transaction

from collection.db.locks import lock_study
from collection.db.prepared import save
from collection.db.staging import Staging, between_loads, overtaken, staged_load
from collection.db.steps import in_steps
from collection.lib.chunks import in_chunks, in_chunks_by_size
from collection.lib.errors import Note, Remedy, as_notes
from collection.lib.text import count_of, first_few
from collection.loading.cut_records import check_sizes, count_base_turns, gathered
from collection.loading.namesakes import refuse_clashes
from collection.loading.original_replies import COMPLETED_FIELDS, original_replies
from collection.loading.record_lists import Records
from collection.loading.records import DialogueRecord
from collection.loading.replacing import DIALOGUES_PER_STEP, Replacement, give_back_ids, mended_metadata
from collection.loading.store import DialogueStore, save_dialogues
from collection.loading.work_records import Contents
from collection.models import (
    PendingLoad,
    Study,
    Upload,
)
from collection.studies.base_turns import set_base_turns
from collection.studies.catalog import ensure_study
from collection.studies.cuts import ALL, BEST, note_cuts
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
        self.rule, self.in_file = contents.options.base_turn, gathered(contents.dialogues)
        check_sizes(study, self.in_file, self.rule)
        self.completed, self.of_finished_work = original_replies(study, self.in_file)
        self.records = self.in_file
        if self.of_finished_work:
            self.records = self.in_file.where(lambda each: each.fingerprint not in self.of_finished_work)
        if not (into.replace or into.keep_both):
            self.refuse_clashes()
        self.replacement = Replacement(study, self.records, actor=into.actor) if into.replace else None
        self.store = DialogueStore(study, self.records, self.rule)
        self.upload: Upload | None = None

    def refuse_clashes(self) -> None:
        if stored := set(self.study.dialogues.values_list("fingerprint", flat=True)):
            in_file = {each.fingerprint for each in self.records if each.fingerprint in stored}
            refuse_clashes(
                self.study, self.records.where(lambda each: each.fingerprint not in stored), in_file
            )

    def run(self) -> Loaded:
        known = self.records.where(lambda each: each.metadata and each.fingerprint in self.store.stored)
        firsts = {key: pk for key, (pk, _) in self.store.stored.items()} | self.of_finished_work
        self.add_new_dialogues()
        notes = self.replace(self.replacement) if self.replacement and self.study.pk else []
        notes += self.mend_metadata(known)
        for dialogues in in_steps(self.completed, DIALOGUES_PER_STEP):
            with self.step():
                for dialogue in dialogues:
                    save(dialogue, COMPLETED_FIELDS)
        if firsts:
            self.add_base_turns(firsts)
        if self.upload:
            self.store.note_stored_ones(self.upload)
        return self.result(notes)

    def weight(self, record: DialogueRecord) -> tuple[int, int]:
        """Returns the record's rows and characters, with both of which a transaction's time grows."""
        rows = max(1, count_base_turns(self.study, record, self.rule))
        return rows, rows * sum(map(len, [record.context, *record.turns, str(record.metadata)]))

    def pages_of(self, records: Iterable[DialogueRecord], rows: int) -> Iterator[list[DialogueRecord]]:
        return in_chunks_by_size(records, self.weight, rows, CHARACTERS_PER_STEP)

    def add_base_turns(self, firsts: dict[str, int]) -> None:
        """Gives the dialogues that were stored before, by their fingerprints, what the file and rule add."""
        result, lacking = self.store.result, set(self.store.lacking_base_turn if self.rule else [])
        stored = (each for each in self.in_file if each.fingerprint in firsts)
        due = (
            each for each in stored if each.cuts or self.rule == ALL or firsts[each.fingerprint] in lacking
        )
        for [page] in in_steps(self.pages_of(due, DIALOGUES_PER_STEP), 1):
            with self.step():
                listing = {firsts[each.fingerprint]: each for each in page if each.cuts}
                self.store.add_listed_cuts(listing, self.upload)
                if self.rule:
                    ids = [firsts[each.fingerprint] for each in page]
                    applied = set_base_turns(self.study, self.rule, ids, upload=self.upload)
                    result.base_turns_set += applied.dialogues
                    result.later_cuts += applied.cuts

    def add_new_dialogues(self) -> None:
        records, watcher = self.records, self.into.watcher
        if replacement := self.replacement:
            records = records.where(lambda each: not replacement.holds(each))
        if len(records) > NEW_PER_STEP:
            watcher.start("Storing dialogues" if self.staging else "Checking dialogues", len(records))
        if not self.staging:
            for page in self.pages_of(records, NEW_PER_STEP):
                self.store.new_dialogues(page)
                watcher.advance(len(page))
            return
        with self.staging.step() as study:
            self.upload = self.into.upload_in(study)
        pages = self.pages_of(records, NEW_PER_STEP)
        for [(count, dialogues)] in in_steps(((len(p), self.store.new_dialogues(p)) for p in pages), 1):
            with self.staging.step():
                save_dialogues(dialogues, self.upload)
            watcher.advance(count)
        with self.staging.reveal() as study:
            self.into.settle(study)
            if (study.responder, study.min_turns) != (self.study.responder, self.study.min_turns):
                raise overtaken()
            if self.store.result.cuts:
                note_cuts(study)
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
        for ids in replacement.steps(self.weight):
            with self.step(), replacement.making_way(ids) as records:
                self.store.look_at_study()
                save_dialogues(self.store.new_dialogues(records), self.upload)
                note_cuts(self.study)
        return as_notes(replacement.notes(), "replaced")

    def mend_metadata(self, known: Records) -> list[Note]:
        changed, shown, first_places = set[int](), set[str](), self.store.first_places
        firsts = (each for each in known if first_places[each.fingerprint] == each.place)
        if self.into.replace:
            for records in in_steps(firsts, DIALOGUES_PER_STEP):
                with self.step():
                    for dialogue in mended_metadata(self.study, records, shown):
                        save(dialogue, ("metadata",))
                        changed.add(dialogue.conversation_id)
        else:
            for some in in_chunks(firsts, DIALOGUES_PER_STEP):
                changed.update(each.conversation_id for each in mended_metadata(self.study, some, shown))
        count = len(changed)
        which = f"The file has other metadata for {count_of(count, 'stored dialogue')}"
        ids = ", ".join(first_few(sorted(shown), 5))
        notes = [Note(f"Fields that workers were shown stay as they are in: {ids}.", "shown")] * bool(shown)
        if self.into.replace:
            return notes + [Note(f"{which}, which now have it.", "metadata_replaced")] * bool(count)
        remedy = Remedy("To take the file's", replace=True)
        return notes + [Note(f"{which}. They keep their own.", "other_metadata", (remedy,))] * bool(count)

    def result(self, notes: list[Note]) -> Loaded:
        contents, result, verb = self.contents, self.store.result, "Added" if self.staging else "Would add"
        notes += notes_on(contents, self.study)
        result.already_stored += len(self.in_file) - len(self.records)
        summary = result.summary(self.study, verb)
        if result.base_turns_set:
            summary += f" {verb} a base turn to {count_of(result.base_turns_set, 'stored dialogue')}."
        if attached := len({each.conversation_id for each in self.completed}):
            summary += f" {verb} the original reply to {count_of(attached, 'dialogue')} of finished work."
        if result.without_base_turn and self.rule != "none":
            lacking = count_of(result.without_base_turn, "dialogue")
            remedy = Remedy(
                "To set the first turn (or the last, or a number) as you load it again", base_turn="first"
            )
            notes.append(
                Note(f"Without a base turn, and so not for Stage 1: {lacking}.", "no_base_turn", (remedy,))
            )
        if self.rule.startswith(BEST):
            notes += self.notes_on_best()
        notes += as_notes(contents.warnings + result.notes(), "file_warning")
        replaced = self.replacement.rows_replaced if self.replacement else 0
        cuts = result.cuts + result.later_cuts
        return Loaded(result.added, summary, notes, replaced, first=result.first, cuts=cuts)

    def notes_on_best(self) -> list[Note]:
        """Says where the model won't pick, since the file or an earlier load has given a base turn."""
        picked = self.study.dialogues.filter(cut_of=None).exclude(base_turn=None)
        rules = dict(picked.values_list("fingerprint", "cut_rule"))
        keeping = {
            each.fingerprint
            for each in self.in_file
            if each.base_turn or rules.get(each.fingerprint, self.rule) != self.rule
        }
        text = (
            f"The model picks nothing for {count_of(len(keeping), 'dialogue')} with a base turn already. "
            "Selecting again replaces earlier picks, though never a file's own."
        )
        return [Note(text, "picks_stay")] * bool(keeping)
