"""Files that come through the admin, and are checked or loaded in the background."""

from dataclasses import asdict

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet

from collection.lib.errors import ReflectError
from collection.loading.files import check_size, parse_file
from collection.loading.options import ReadOptions
from collection.models import Study, Upload
from reflect_site.services.loading import load_contents, preview


def accept_upload(study: Study, file: UploadedFile, options: ReadOptions, *, dry_run: bool) -> None:
    check_size(file.size or 0, file.name or "")
    study.uploads.filter(dry_run=True).delete()
    study.uploads.create(name=file.name or "", content=file.read(), options=asdict(options), dry_run=dry_run)


def confirm_upload(study: Study) -> None:
    study.uploads.filter(dry_run=True, failed=False).update(dry_run=False, outcome="")


def waiting_uploads() -> QuerySet[Upload]:
    return Upload.objects.filter(outcome="").order_by("pk")


def load_upload(upload: Upload) -> None:
    study, row = upload.study, Upload.objects.filter(pk=upload.pk, dry_run=upload.dry_run)
    try:
        contents = parse_file(bytes(upload.content), upload.name, ReadOptions(**upload.options))
        with transaction.atomic():
            loaded = preview(study.name, contents) if upload.dry_run else load_contents(study, contents)
            row.update(outcome="\n".join([loaded.summary, *loaded.notes]))
            if not upload.dry_run:
                row.update(content=b"")
                Study.objects.filter(pk=study.pk).update(select_in_background=True)
    except ReflectError as error:
        row.update(content=b"", outcome=str(error), failed=True)
