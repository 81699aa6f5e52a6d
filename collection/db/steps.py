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
    for number, chunk in enumerate(in_chunks(items, size)):
        if number and connection.vendor == "sqlite" and not connection.in_atomic_block:
            time.sleep(SQLITE_PAUSE_SECONDS)
        yield chunk


def delete_in_steps(rows: QuerySet[Any], size: int = ROWS_PER_DELETE) -> None:
    """The newest go first, since they may point at older ones."""
    for ids in in_steps(list(rows.order_by("-pk").values_list("pk", flat=True)), size):
        with transaction.atomic():
            rows.model._default_manager.filter(pk__in=ids).delete()
