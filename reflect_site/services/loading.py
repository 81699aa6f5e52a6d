"""Loads a file's contents into a study: its dialogues, any work, and the verdicts that follow."""

from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction

from collection.db.locks import lock_all_workers
from collection.lib.errors import ReflectError
from collection.lib.text import count_of, first_few
from collection.loading.fitting import (
    apply_later_rejections,
    check_against_stored_work,
    fit_study_to,
    unread_note,
)
from collection.loading.matching import DialogueIndex
from collection.loading.records import DialogueRecord
from collection.loading.replacing import make_way_for
from collection.loading.store import LoadResult, store_dialogues
from collection.loading.store_work import WorkImport
from collection.loading.work_records import Contents
from collection.models import Assignment, StageNumber, Study, Upload
from collection.models.dialogues import RESPONDER
from collection.studies import audit
from collection.studies.catalog import ensure_study
from quality.models import Ruling
from quality.review.sampling import draw_sample
from quality.verdicts import kept_inferences

SHOWN_IN_PREVIEW = 3


@dataclass(frozen=True)
class Loaded:
    added: int
    summary: str
    notes: list[str]
    clashes: int = 0  # How many were stored beside a dialogue that has their id and other text.


@transaction.atomic
def load(
    study_name: str,
    contents: Contents,
    *,
    source: str | Upload,
    replace: bool = False,
    dry_run: bool = False,
    actor: User | None = None,
) -> Loaded:
    """Stores a file's contents, making the study if it is new. A dry run takes it all back."""
    study = ensure_study(study_name)
    if replace and contents.work:
        raise ReflectError(
            "Only a file of dialogues can replace what is stored. This one holds finished work."
        )
    notes = make_way_for(study, contents.dialogues, actor=actor) if replace else []
    upload = (
        source if isinstance(source, Upload) else study.uploads.create(name=source[-255:], replace=replace)
    )
    loaded = load_contents(study, contents, upload, verb="Would add" if dry_run else "Added")
    if not (loaded.added or upload.job_id):
        upload.delete()
    summary = loaded.summary
    if dry_run:
        transaction.set_rollback(True)
        distinct = {record.fingerprint: record for record in contents.dialogues[:100]}
        summary = "\n\n".join([summary, *map(sample, list(distinct.values())[:SHOWN_IN_PREVIEW])])
    return Loaded(loaded.added, summary, notes + loaded.notes, loaded.clashes)


@transaction.atomic
def load_contents(
    study: Study, contents: Contents, upload: Upload | None = None, *, verb: str = "Added"
) -> Loaded:
    notes = [unread_note(contents)] if contents.unread_columns else []
    if not contents.work:
        result = store_dialogues(study, contents.dialogues, upload)
        return Loaded(result.added, result.summary(study, verb), notes + result.notes(), len(result.clashes))
    lock_all_workers(study.pk)
    notes += fit_study_to(study, contents)
    result = store_new_dialogues(study, contents, upload)
    index = DialogueIndex(study)
    work = [(index.dialogue_of(each), each) for each in contents.work]
    # A finished study has no assignment ids, so a dialogue that has answers is taken as loaded.
    if contents.is_finished_study:
        answered = set(
            study.tasks.filter(stage=StageNumber.INFERENCES, counted__gt=0).values_list("dialogue", flat=True)
        )
        work = [(dialogue, each) for dialogue, each in work if dialogue.pk not in answered]
    else:
        check_against_stored_work(study, work)
        notes += apply_later_rejections(study, work)
    stored = WorkImport(study)
    stored.run(work)

    by_votes = set(kept_inferences(study).values_list("pk", flat=True))
    for inference in stored.kept_inferences:
        if inference.pk not in by_votes:
            Ruling.objects.create(inference=inference, keep=True)
            audit.record(study, inference, "Kept", actor=None, reason="The loaded export had kept it.")
    draw_sample(study)

    counts = ", ".join(
        f"{count:,} {Assignment.Status(name).label.lower()}" for name, count in stored.statuses.items()
    )
    added = f"{verb} {count_of(stored.statuses.total(), 'assignment')}{counts and ': '}{counts}."
    summary = f"{result.summary(study, verb)} {added}"
    return Loaded(
        result.added, summary, notes + result.notes() + first_few(contents.warnings + stored.warnings)
    )


def store_new_dialogues(study: Study, contents: Contents, upload: Upload | None) -> LoadResult:
    index = DialogueIndex(study)
    records = contents.dialogues
    if not contents.is_finished_study:  # Batch results repeat the dialogue in each assignment's row.
        records = list({record.fingerprint: record for record in records}.values())
    new = [record for record in records if index.match(record) is None]
    result = store_dialogues(study, new, upload)
    result.already_stored += len(records) - len(new)
    return result


def sample(record: DialogueRecord) -> str:
    names = (record.speaker, RESPONDER)
    turns = [f"  {names[index % 2]}: {text}" for index, text in enumerate(record.turns)]
    base_turn = f"base turn {record.base_turn}" if record.base_turn else "base turn to be selected"
    return "\n".join(
        [f"{record.place}, {base_turn}", f"  Context: {record.context or '(none)'}", *first_few(turns, 8)]
    )
