"""Loads a file of finished work, and the verdicts that follow from it."""

from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field

from collection.db.locks import lock
from collection.db.staging import between_loads
from collection.db.steps import in_steps
from collection.db.table_statistics import analyse_after_loading
from collection.lib.errors import ReflectError, as_notes
from collection.lib.text import count_of, first_few
from collection.loading.fitting import (
    apply_later_rejections,
    check_against_stored_work,
    fit_study_to,
)
from collection.loading.matching import DialogueIndex
from collection.loading.namesakes import refuse_clashes
from collection.loading.parts import parts_of
from collection.loading.record_lists import Records
from collection.loading.store import (
    LoadResult,
    store_dialogues,
)
from collection.loading.store_work import WorkImport
from collection.loading.work_records import Contents
from collection.models import (
    Assignment,
    Decided,
    Dialogue,
    Inference,
    PendingLoad,
    Response,
    StageNumber,
    Study,
    Task,
    Upload,
)
from collection.studies import audit
from quality.models import Ruling
from quality.review.sampling import draw_sample
from quality.verdicts import kept_inferences
from reflect_site.services.loading.destination import Destination
from reflect_site.services.loading.results import Loaded, notes_on


@dataclass
class WorkLoaded:
    """What the parts of a file of finished work have added up to."""

    dialogues: LoadResult = field(default_factory=LoadResult)
    statuses: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def load_work(into: Destination, contents: Contents, *, dry_run: bool) -> Loaded:
    """Stores work part by part. Loading the file again adds only what a crash left out.

    Every part is first tried and taken back, so that a file with a fault stores nothing.
    """
    if into.replace:
        raise ReflectError(
            "Only a file of dialogues can replace what is stored. This one holds finished work."
        )
    parts, verb, existing = parts_of(contents), "Would add" if dry_run else "Added", into.existing()
    with between_loads(existing, PendingLoad.Kind.DIALOGUES, into.watcher) if existing else nullcontext():
        if existing and not into.keep_both:
            refuse_clashing_work(existing, parts)
        for is_a_trial in [True, False] if len(parts) > 1 and not dry_run else [dry_run]:
            loaded = WorkLoaded()
            for [part] in in_steps(parts, 1):
                with into.step(dry_run=is_a_trial) as (study, upload):
                    store_part(study, part, upload, loaded)
    if not dry_run:
        analyse_after_loading(Dialogue, Task, Assignment, Inference, Response)
        draw_sample(study)
    result, statuses = loaded.dialogues, loaded.statuses
    counts = ", ".join(
        f"{count:,} {Assignment.Status(name).label.lower()}" for name, count in statuses.items()
    )
    added = f"{verb} {count_of(statuses.total(), 'assignment')}{counts and ': '}{counts}."
    warnings = [
        *dict.fromkeys(loaded.notes),
        *result.notes(),
        *first_few(contents.warnings + loaded.warnings),
    ]
    summary = f"{result.summary(study, verb)} {added}"
    return Loaded(
        result.added,
        summary,
        notes_on(contents, study) + as_notes(warnings, "file_warning"),
        cuts=result.cuts,
    )


def refuse_clashing_work(study: Study, parts: list[Contents]) -> None:
    """Checks the whole file at once, since a part can't tell the file's own repeated ids from a clash."""
    new, in_file = Records(), set()
    for part in parts:
        index = DialogueIndex(study, part)
        for record in part.dialogues:
            if stored := index.match(record):
                in_file.add(stored.fingerprint)
            else:
                new.append(record)
    refuse_clashes(study, new, in_file, can_replace=False)


def store_part(study: Study, part: Contents, upload: Upload, loaded: WorkLoaded) -> None:
    lock(workers=study.workers.filter(platform_id__in={each.worker_id for each in part.work}))
    loaded.notes += fit_study_to(study, part)
    loaded.dialogues.add(store_new_dialogues(study, part, upload))
    index = DialogueIndex(study, part, upload)
    work = [(index.dialogue_of(each), each) for each in part.work]
    dialogue_ids = {dialogue.pk for dialogue, _ in work}
    # A finished study has no assignment ids, so a dialogue or a set that has answers is taken as loaded.
    if part.is_finished_study:
        written = Assignment.objects.filter(
            task__dialogue__in=dialogue_ids,
            task__stage=StageNumber.INFERENCES,
            status=Assignment.Status.COUNTED,
        )
        sets = written.values_list("task__dialogue", "set_number")
        answered = {(pk, each) for pk, number in sets for each in (number, None)}
        work = [(dialogue, each) for dialogue, each in work if (dialogue.pk, each.set_number) not in answered]
    else:
        check_against_stored_work(work)
        loaded.notes += apply_later_rejections(study, work)
    stored = WorkImport(study, dialogue_ids, upload.pk)
    stored.run(work)
    by_votes = set(kept_inferences(study).filter(dialogue__in=dialogue_ids).values_list("pk", flat=True))
    by_the_file = [each for each in stored.kept_inferences if each.pk not in by_votes]
    Ruling.objects.bulk_create(Ruling(inference=each, keep=True) for each in by_the_file)
    audit.record_all(
        study,
        ((each, {}) for each in by_the_file),
        Decided.KEPT,
        actor=None,
        reason="The loaded export had kept it.",
    )
    loaded.statuses += stored.statuses
    loaded.warnings += stored.warnings


def store_new_dialogues(study: Study, contents: Contents, upload: Upload | None) -> LoadResult:
    index = DialogueIndex(study, contents)
    records = list(contents.dialogues)
    # Batch results repeat the dialogue in each assignment's row, and our export in each set's.
    if not contents.is_finished_study or contents.sets > 1:
        records = list({(record.fingerprint, record.base_turn): record for record in records}.values())
    matches = [index.match(record) for record in records]
    new = [record for record, match in zip(records, matches, strict=True) if match is None]
    result = store_dialogues(study, new, upload) if new else LoadResult()
    stored = [match for match in matches if match]
    result.already_stored += len({each.conversation_id for each in stored} if study.has_cuts else stored)
    return result
