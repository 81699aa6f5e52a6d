"""Files that come through the admin, and are checked or loaded by a job."""

from dataclasses import asdict

from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from collection.lib.errors import ReflectError
from collection.lib.text import storable
from collection.loading.containers import check_size
from collection.loading.files import parse_files
from collection.loading.options import ReadOptions
from collection.loading.work_records import Contents
from collection.models import Job, Study, Upload
from collection.studies.jobs import restart, start_selection
from reflect_site.services.loading import load

MOST_FIELDS_OFFERED = 200
PREVIEWED = ["public_id", "speaker", "speakers", "responder", "turns", "base_turn"]


@transaction.atomic
def accept_upload(
    study: Study,
    file: UploadedFile,
    options: ReadOptions,
    *,
    dry_run: bool,
    replace: bool = False,
    keep_both: bool = False,
    actor: User | None = None,
) -> None:
    check_size(file.size or 0, file.name or "")
    study.jobs.filter(upload__dry_run=True).delete()
    study.uploads.filter(job__state=Job.State.FAILED).update(content=b"", fields=[])
    study.uploads.create(
        job=study.jobs.create(kind=Job.Kind.UPLOAD, actor=actor),
        name=file.name or "",
        content=file.read(),
        options=asdict(options),
        dry_run=dry_run,
        replace=replace,
        keep_both=keep_both,
    )


@transaction.atomic
def confirm_upload(study: Study, upload_id: int | None = None, options: ReadOptions | None = None) -> bool:
    """Stores the file whose dry run has ended well.

    Given other options than the dry run had, it checks the file with those instead, and returns False.
    """
    checked = study.uploads.filter(dry_run=True, job__state=Job.State.DONE).defer("content")
    if (upload := (checked.filter(pk=upload_id) if upload_id else checked).first()) is None:
        raise ReflectError(
            "Nothing was stored: that file has been stored, or another has been checked since."
        )
    if options and options != ReadOptions(**upload.options):
        check_again(study, upload.pk, options)
        return False
    study.uploads.filter(pk=upload.pk).update(dry_run=False)
    restart(study.jobs.filter(upload=upload))
    return True


def mappable_upload(study: Study) -> Upload | None:
    """The latest file, if it was checked or refused. It is kept so that it can be read with other options."""
    upload = study.uploads.defer("content").select_related("job").last()
    return (
        upload
        if upload
        and upload.fields
        and upload.job
        and (upload.dry_run or upload.failed)
        and upload.job.state != Job.State.CANCELLED
        else None
    )


@transaction.atomic
def check_again(study: Study, upload_id: int, options: ReadOptions) -> None:
    if (upload := mappable_upload(study)) is None or upload.pk != upload_id:
        raise ReflectError("That file is no longer here. Upload it again.")
    study.uploads.filter(pk=upload.pk).update(options=asdict(options), dry_run=True, preview=[])
    restart(study.jobs.filter(upload=upload))


def read_upload(upload: Upload) -> str:
    contents = Contents(options=ReadOptions(**upload.options | {"asker": "page"}))
    try:
        parse_files([(upload.name, bytes(upload.content))], upload.name, contents)
    finally:
        names = [storable(name)[:200] for name in contents.fields[:MOST_FIELDS_OFFERED]]
        Upload.objects.filter(pk=upload.pk).update(fields=names or upload.fields or ["id"])
    job = Job.objects.get(upload=upload)
    try:
        loaded = load(
            upload.study.name,
            contents,
            source=upload,
            replace=upload.replace,
            keep_both=upload.keep_both,
            dry_run=upload.dry_run,
            actor=job.actor,
        )
    except ReflectError as error:
        if error.code == "same_ids":  # The file was read well, so menus of its fields would mislead.
            Upload.objects.filter(pk=upload.pk).update(fields=[])
        raise
    outcome = "\n".join([loaded.summary, *loaded.notes])
    with transaction.atomic():
        # The job ends in this transaction, so that a crash can't leave it due without its file.
        Job.objects.filter(pk=job.pk).update(state=Job.State.DONE, outcome=outcome)
        if upload.dry_run:
            preview = [{name: getattr(each, name) for name in PREVIEWED} for each in loaded.first]
            Upload.objects.filter(pk=upload.pk).update(preview=preview)
        else:
            Upload.objects.filter(pk=upload.pk).update(content=b"", fields=[], preview=[])
            if upload.study.dialogues.filter(awaits_selection=True).exists():
                start_selection(upload.study, actor=job.actor)
    return outcome
