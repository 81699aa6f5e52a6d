"""A lock for long jobs. It ends with its process, so a killed worker leaves nothing to wait for."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.conf import settings
from django.db import connection
from filelock import FileLock, Timeout

NAMES_HELD: ContextVar[frozenset[str]] = ContextVar("names_held", default=frozenset())


@contextmanager
def exclusive(name: str, *, wait: bool) -> Iterator[bool]:
    """Yields whether the lock was had, which with `wait` it always is."""
    lock = advisory_lock if connection.vendor == "postgresql" else file_lock
    with lock(name, wait) as had:
        before = NAMES_HELD.set(NAMES_HELD.get() | {name} if had else NAMES_HELD.get())
        try:
            yield had
        finally:
            NAMES_HELD.reset(before)


def is_held(name: str) -> bool:
    """Whether the calling code has the lock."""
    return name in NAMES_HELD.get()


def require_exclusive(name: str) -> None:
    if not is_held(name):
        raise RuntimeError(f"The lock {name} must be taken first.")


@contextmanager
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


@contextmanager
def file_lock(name: str, wait: bool) -> Iterator[bool]:
    try:
        held = FileLock(settings.REFLECT_HOME / f"{name}.lock").acquire(blocking=wait)
    except Timeout:
        yield False
        return
    with held:
        yield True
