"""Files that come through the admin, and are loaded in the background."""

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet

from collection.errors import ReflectError
from collection.loading.files import check_size, parse_dialogues
from collection.loading.store import store_dialogues
from collection.models import Study, Upload


def accept_upload(study: Study, file: UploadedFile) -> None:
    check_size(file.size or 0, file.name or "")
    study.uploads.create(name=file.name or "", content=file.read())


def waiting_uploads() -> QuerySet[Upload]:
    return Upload.objects.filter(outcome="").order_by("pk")


def load_upload(upload: Upload) -> None:
    study, upload_row = upload.study, Upload.objects.filter(pk=upload.pk)
    try:
        records = parse_dialogues(bytes(upload.content), upload.name)
    except ReflectError as error:
        upload_row.update(content=b"", outcome=str(error), failed=True)
        return
    with transaction.atomic():
        result = store_dialogues(study, records)
        upload_row.update(content=b"", outcome="\n".join([result.summary(study), *result.notes()]))
        Study.objects.filter(pk=study.pk).update(select_in_background=True)
