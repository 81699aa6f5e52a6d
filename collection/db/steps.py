"""Bulk work in short transactions, so that no worker waits long for a lock."""

import time
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from django.db import connection, transaction
from django.db.models import QuerySet

from collection.lib.chunks import in_chunks

Item = TypeVar("Item")
# A writer who finds SQLite busy tries again every tenth of a second, and has no place in any queue.
SQLITE_PAUSE_SECONDS = 0.12
ROWS_PER_DELETE = 2_000


def in_steps(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Chunks, with a pause between them in which others can write. Give each a transaction of its own."""
    ended_at = None
    for chunk in in_chunks(items, size):
        if ended_at and connection.vendor == "sqlite" and not connection.in_atomic_block:
            # The time that it took to make this chunk counts as pause.
            time.sleep(max(0.0, ended_at + SQLITE_PAUSE_SECONDS - time.monotonic()))
        yield chunk
        ended_at = time.monotonic()


def delete_in_steps(rows: QuerySet[Any], size: int = ROWS_PER_DELETE) -> None:
    """The newest go first, since they may point at older ones."""
    for ids in in_steps(list(rows.order_by("-pk").values_list("pk", flat=True)), size):
        with transaction.atomic():
            rows.model._base_manager.filter(pk__in=ids).delete()
