"""Files that a job reads or has written, stored and deleted a few parts at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from collection.db.steps import delete_in_steps, in_steps
from collection.lib.errors import ReflectError
from collection.lib.sources import Source
from collection.models import FilePart, Job, KeptFile, Study

PART_BYTES = 1_000_000
PARTS_PER_STEP = 10
KEPT_FOR = timedelta(days=1)


def keep_file(study: Study, name: str, file: IO[bytes]) -> KeptFile:
    """Stores the file. It expires after a day, unless `give_to` hands it to a job for good."""
    kept = study.kept_files.create(name=name[-255:], expires_at=timezone.now() + KEPT_FOR)
    for parts in in_steps(iter(partial(file.read, PART_BYTES), b""), PARTS_PER_STEP):
        FilePart.objects.bulk_create(FilePart(file=kept, content=each) for each in parts)
        kept.size += sum(map(len, parts))
    return kept


def give_to(job: Job, kept: KeptFile, *, until: datetime | None = None) -> None:
    """Makes the file the job's. An erasure may have dropped it while it was being stored."""
    if not unexpired().filter(pk=kept.pk).update(job=job, size=kept.size, expires_at=until):
        raise gone()


def unexpired() -> QuerySet[KeptFile]:
    return KeptFile.objects.exclude(expires_at__lte=timezone.now())


def gone() -> ReflectError:
    return ReflectError("That file is no longer here.", code="file_gone")


def parts_of(kept: KeptFile) -> Iterator[bytes]:
    """Reads a part with each query, and raises if the file is dropped meanwhile."""
    size = 0
    for pk in kept.parts.order_by("pk").values_list("pk", flat=True):
        for content in FilePart.objects.filter(pk=pk).values_list("content", flat=True):
            size += len(content)
            yield bytes(content)
    if size != kept.size:
        raise gone()


@contextmanager
def file_of(job: Job) -> Iterator[Source]:
    """Yields a copy on disk, which lasts as long as the block."""
    if (kept := unexpired().filter(job=job).first()) is None:
        raise gone()
    with TemporaryDirectory() as folder:
        with (path := Path(folder, "file")).open("wb") as copy:
            copy.writelines(parts_of(kept))
        yield Source(kept.name, path)


def drop_files(files: QuerySet[KeptFile]) -> None:
    """Ends the files at once, and deletes them after any transaction. After a crash, the sweep does."""
    if files.update(job=None, expires_at=timezone.now()):
        transaction.on_commit(delete_expired_files)


def delete_expired_files() -> None:
    for kept in KeptFile.objects.filter(expires_at__lte=timezone.now()):
        delete_in_steps(kept.parts.all(), PARTS_PER_STEP)
        KeptFile.objects.filter(pk=kept.pk).delete()
