"""A lock for long jobs. It ends with its process, so a killed worker leaves nothing to wait for."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection
from filelock import FileLock, Timeout


@contextmanager
def exclusive(name: str, *, wait: bool) -> Iterator[bool]:
    """Yields whether the lock was had, which with `wait` it always is."""
    lock = advisory_lock if connection.vendor == "postgresql" else file_lock
    yield from lock(name, wait)


def advisory_lock(name: str, wait: bool) -> Iterator[bool]:
    key = zlib.crc32(name.encode())
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {'pg_advisory_lock' if wait else 'pg_try_advisory_lock'}(%s)", [key])
        had = wait or cursor.fetchone()[0]
        try:
            yield had
        finally:
            if had:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [key])


def file_lock(name: str, wait: bool) -> Iterator[bool]:
    try:
        held = FileLock(settings.REFLECT_HOME / f"{name}.lock").acquire(blocking=wait)
    except Timeout:
        yield False
        return
    with held:
        yield True
