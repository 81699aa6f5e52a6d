"""Files that come through the admin, and are checked or loaded by a job."""

from dataclasses import asdict

from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from collection.db.locks import lock_study
from collection.lib.errors import ReflectError
from collection.loading.files import check_size, parse_file
from collection.loading.options import ReadOptions
from collection.models import Job, Study, Upload
from collection.studies.jobs import Interrupted, restart, start_selection
from reflect_site.services.loading import load

REPLACE_ADVICE = (
    "To put the mended dialogues in place of the stored ones, upload the file again with “Replace” ticked."
)


@transaction.atomic
def accept_upload(
    study: Study,
    file: UploadedFile,
    options: ReadOptions,
    *,
    dry_run: bool,
    replace: bool = False,
    actor: User | None = None,
) -> None:
    check_size(file.size or 0, file.name or "")
    study.jobs.filter(upload__dry_run=True).delete()
    study.uploads.create(
        job=study.jobs.create(kind=Job.Kind.UPLOAD, actor=actor),
        name=file.name or "",
        content=file.read(),
        options=asdict(options),
        dry_run=dry_run,
        replace=replace,
    )


@transaction.atomic
def confirm_upload(study: Study, upload_id: int | None = None) -> None:
    """Stores the file whose dry run has ended well."""
    checked = study.uploads.filter(dry_run=True, job__state=Job.State.DONE).defer("content")
    if (upload := (checked.filter(pk=upload_id) if upload_id else checked).first()) is None:
        raise ReflectError(
            "Nothing was stored: that file has been stored, or another has been checked since."
        )
    study.uploads.filter(pk=upload.pk).update(dry_run=False)
    restart(study.jobs.filter(upload=upload))


def read_upload(upload: Upload) -> str:
    contents = parse_file(bytes(upload.content), upload.name, ReadOptions(**upload.options))
    job = Job.objects.get(upload=upload)
    with transaction.atomic():
        lock_study(upload.study_id)
        if Job.objects.filter(pk=job.pk, state=Job.State.CANCELLED).exists():
            raise Interrupted
        loaded = load(
            upload.study.name,
            contents,
            source=upload,
            replace=upload.replace,
            dry_run=upload.dry_run,
            actor=job.actor,
        )
        outcome = "\n".join([loaded.summary, *loaded.notes, *([REPLACE_ADVICE] if loaded.clashes else [])])
        # The job ends in this transaction, so that a crash can't leave it due without its file.
        Job.objects.filter(pk=job.pk).update(state=Job.State.DONE, outcome=outcome)
        if not upload.dry_run:
            Upload.objects.filter(pk=upload.pk).update(content=b"")
            if upload.study.dialogues.filter(awaits_selection=True).exists():
                start_selection(upload.study, actor=job.actor)
    return outcome
