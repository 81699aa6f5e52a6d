"""Files that come through the admin, and are checked or loaded by a job."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from collection.db.kept_files import drop_files, file_of, give_to, keep_file
from collection.lib.errors import ReflectError
from collection.lib.sources import Source
from collection.lib.text import storable
from collection.lib.watching import Watcher
from collection.loading.files import BadFile
from collection.loading.limits import MAX_FILE_MEGABYTES, SPLIT_IT
from collection.models import Dialogue, Job, KeptFile, Study, Upload
from collection.studies.jobs import restart, start_selection
from reflect_site.actions.base import Actor
from reflect_site.actions.loading import Load
from reflect_site.actions.remedies import as_field, worded

MOST_FIELDS_OFFERED = 200
REFUSAL_SHOWN_FOR = timedelta(days=1)
NO_FIELDS = [""]  # A file without names is kept too, to be read with other options.
PREVIEWED = ["public_id", "speaker", "speakers", "responder", "turns", "base_turn"]


def options_to_keep(action: Load) -> dict[str, Any]:
    return action.model_dump(
        mode="json", exclude={"study", "source"}, exclude_unset=True, exclude_defaults=True
    )


def action_for(upload: Upload, source: Source | None = None, **changes: Any) -> Load:
    given = {"study": upload.study.name, "source": source or Source(upload.name, b"")}
    return Load.read(upload.options | changes | given)


def keep_source(study: Study, source: Source) -> KeptFile:
    with source.open(MAX_FILE_MEGABYTES, SPLIT_IT) as file:
        return keep_file(study, source.name, file)


def forget_files(uploads: QuerySet[Upload]) -> None:
    drop_files(KeptFile.objects.filter(job__upload__in=uploads))
    uploads.update(fields=[], preview=[])


def open_uploads(study: Study) -> QuerySet[Upload]:
    """Finds the files that wait for a person: those that are only checked, and those refused lately."""
    is_refused = Q(job__state=Job.State.FAILED, job__created_at__gt=timezone.now() - REFUSAL_SHOWN_FOR)
    uploads = study.uploads.filter(Q(dry_run=True) | is_refused).exclude(job__state=Job.State.CANCELLED)
    return uploads.select_related("job").order_by("pk")


@transaction.atomic
def discard_uploads(study: Study, **which: int) -> None:
    """Puts aside files that were only checked, or were refused."""
    uploads = study.uploads.filter(Q(dry_run=True) | Q(job__state=Job.State.FAILED), **which)
    forget_files(uploads)
    study.jobs.filter(upload__in=uploads.filter(dry_run=True)).delete()
    study.jobs.filter(upload__in=uploads).update(state=Job.State.CANCELLED)


def accept_upload(action: Load, *, dry_run: bool, actor: Actor) -> Upload:
    study = action.found()
    action.reading()
    kept = keep_source(study, action.source)
    with transaction.atomic():
        discard_uploads(study)
        give_to(job := study.jobs.create(kind=Job.Kind.UPLOAD, actor=actor), kept)
        return study.uploads.create(
            job=job, name=action.source.name, options=options_to_keep(action), dry_run=dry_run
        )


@transaction.atomic
def confirm_upload(study: Study, upload_id: int, changes: dict[str, Any], rule: str = "") -> Upload | None:
    """Stores the file whose dry run has ended well, with this rule for the base turns that it lacks.

    If `changes` differ from the dry run's options, it checks the file with those instead, and returns None.
    """
    if not (upload := study.uploads.filter(pk=upload_id, dry_run=True, job__state=Job.State.DONE).first()):
        raise ReflectError(
            "Nothing was stored: that file has been stored, or another has been checked since."
        )
    if action_for(upload, **changes).reading().differs_from(action_for(upload).reading()):
        check_again(study, upload.pk, changes)
        return None
    options = options_to_keep(action_for(upload, base_turn=rule)) if rule else upload.options
    study.uploads.filter(pk=upload.pk).update(dry_run=False, options=options)
    restart(study.jobs.filter(upload=upload))
    return upload


def mappable_upload(study: Study) -> Upload | None:
    """The latest open file, if it is kept so that it can be read with other options."""
    upload = open_uploads(study).last()
    return upload if upload and upload.fields else None


@transaction.atomic
def check_again(study: Study, upload_id: int, changes: dict[str, Any]) -> None:
    if (upload := mappable_upload(study)) is None or upload.pk != upload_id:
        raise ReflectError("That file is no longer here. Upload it again.")
    (action := action_for(upload, **changes)).reading()
    study.uploads.filter(pk=upload.pk).update(options=options_to_keep(action), dry_run=True, preview=[])
    restart(study.jobs.filter(upload=upload))


def offer_fields(upload: Upload, fields: list[str]) -> None:
    """Keeps the file's names for the page's menus."""
    names = [storable(name)[:200] for name in fields[:MOST_FIELDS_OFFERED]]
    Upload.objects.filter(pk=upload.pk).update(fields=names or NO_FIELDS)


def show_first(upload: Upload, dialogues: Iterable[Dialogue]) -> None:
    preview = [{name: getattr(each, name) for name in PREVIEWED} for each in dialogues]
    Upload.objects.filter(pk=upload.pk).update(preview=preview)


def read_upload(job: Job, watcher: Watcher) -> str:
    upload = job.upload
    try:
        with file_of(job) as source:
            plan = (action := action_for(upload, source)).plan(job.actor)
        offer_fields(upload, plan.subject.fields)
        loaded = action.store(plan, watcher, dry_run=upload.dry_run, upload=upload)
    except ReflectError as error:
        if isinstance(error, BadFile):
            offer_fields(upload, error.fields)
            # A refused file has a preview only if its mapping holds, and just some rows are bad.
            show_first(upload, (each.as_dialogue(public_id=each.id or each.place) for each in error.good))
        if error.code == "same_ids":  # The file was read well, so menus of its fields would mislead.
            Upload.objects.filter(pk=upload.pk).update(fields=[])
        raise ReflectError(worded(error.note, Load, as_field), code=error.code) from error
    # The page itself offers a rule for missing base turns.
    notes = [
        each.text if each.code == "no_base_turn" else worded(each, Load, as_field) for each in loaded.notes
    ]
    outcome = "\n".join([loaded.summary, *notes])
    with transaction.atomic():
        # The job ends in this transaction, so that a crash can't leave it due without its file.
        codes = {"notes": [note.code for note in loaded.notes]}
        Job.objects.filter(pk=job.pk).update(state=Job.State.DONE, outcome=outcome, result=codes)
        if upload.dry_run:
            show_first(upload, loaded.first)
        else:
            forget_files(Upload.objects.filter(pk=upload.pk))
            if upload.study.dialogues.filter(awaits_selection=True).exists():
                start_selection(upload.study, actor=job.actor)
    return outcome
