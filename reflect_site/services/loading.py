"""Loads a file's contents into a study: its dialogues, any work, and the verdicts that follow."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils.text import Truncator

from collection.db.locks import lock_all_workers, lock_study
from collection.lib.errors import ReflectError
from collection.lib.text import count_of, first_few, storable
from collection.loading.fitting import (
    apply_later_rejections,
    check_against_stored_work,
    fit_study_to,
    unread_note,
)
from collection.loading.matching import DialogueIndex
from collection.loading.original_replies import attach_original_replies
from collection.loading.records import DialogueRecord
from collection.loading.replacing import make_way_for
from collection.loading.store import LoadResult, store_dialogues
from collection.loading.store_work import WorkImport
from collection.loading.work_records import Contents
from collection.models import Assignment, Dialogue, StageNumber, Study, Upload
from collection.models.dialogues import RESPONDER, UNNAMED_SPEAKER
from collection.studies import audit
from collection.studies.catalog import ensure_study
from quality.models import Ruling
from quality.review.sampling import draw_sample
from quality.verdicts import kept_inferences
from reflect_site.services.settings import apply_settings


@dataclass(frozen=True)
class Loaded:
    added: int
    summary: str
    notes: list[str]
    first: list[Dialogue] = field(default_factory=list, kw_only=True)  # The first few that it added.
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
    settings: Mapping[str, Any] | None = None,
) -> Loaded:
    """Stores a file's contents, making the study if it is new. A dry run takes it all back."""
    study = ensure_study(study_name)
    if settings:
        apply_settings(study, settings, actor=actor)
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
    if dry_run:
        transaction.set_rollback(True)
    return Loaded(loaded.added, loaded.summary, notes + loaded.notes, loaded.clashes, first=loaded.first)


@transaction.atomic
def load_contents(
    study: Study, contents: Contents, upload: Upload | None = None, *, verb: str = "Added"
) -> Loaded:
    notes = notes_on(contents)
    if not contents.work:
        lock_study(study.pk)
        attached, records = attach_original_replies(study, contents.dialogues)
        result = store_dialogues(study, records, upload, contents.options.base_turn)
        result.already_stored += len(contents.dialogues) - len(records)
        summary = result.summary(study, verb)
        if attached:
            summary += f" {verb} the original reply to {count_of(attached, 'dialogue')} of finished work."
        if result.without_base_turn and contents.options.base_turn != "none":
            notes.append(
                "Without a base turn, and so not for Stage 1: "
                f"{count_of(result.without_base_turn, 'dialogue')}. "
                f"To set one, load the file again with {contents.options.advice('base_turn', 'first')} "
                "(or last, or a turn's number)."
            )
        notes += contents.warnings + result.notes()
        return Loaded(result.added, summary, notes, len(result.clashes), first=result.first)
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


def notes_on(contents: Contents) -> list[str]:
    notes = [unread_note(contents)] if contents.unread_columns else []
    if contents.metadata_names:
        notes.append(
            "Kept as metadata, and not read unless you map them: "
            f"{', '.join(first_few(list(contents.metadata_names)))}."
        )
    if contents.unnamed:
        notes.append(
            f"No speakers are named in {count_of(contents.unnamed, 'dialogue')}, "
            f"so {UNNAMED_SPEAKER} and {RESPONDER} take turns."
        )
    if contents.skipped:
        notes.append(
            "\n  ".join(
                [
                    f"Skipped {count_of(len(contents.skipped), 'bad record')}:",
                    *first_few(contents.skipped, 1000),
                ]
            )
        )
    return list(map(storable, notes))


def sample(record: DialogueRecord | Dialogue) -> str:
    """The dialogue as workers will see it, in plain text."""
    dialogue = record if isinstance(record, Dialogue) else record.as_dialogue(public_id=record.id)
    turns = [f"  {turn.name}: {Truncator(turn.text).chars(300)}" for turn in dialogue.shown_turns]
    if len(turns) > 10:
        turns = [*turns[:4], f"  … {len(turns) - 8:,} more turns", *turns[-4:]]
    if dialogue.base_turn:
        state = f"base turn {dialogue.base_turn}, to which {dialogue.responder_name} replies"
    else:
        state = "no base turn" if dialogue.skip_reason else "base turn to be selected"
    return "\n".join(
        [f"{dialogue}, {state}", f"  Context: {Truncator(dialogue.context).chars(300) or '(none)'}", *turns]
    )
