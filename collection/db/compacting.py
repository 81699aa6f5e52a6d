"""Rewrites the database's files, in which deleted rows otherwise stay readable.

Writers queue behind a step that waits for a reader, so each step waits only a moment, and then raises
OperationalError. The caller tries it again later.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from django.db import OperationalError, connection, transaction

from collection.models import Scrub

Steps = dict[str, Callable[[], None]]
WAIT_MILLISECONDS = 250
LOOKS_FOR_OLD_READERS = 20
# A scrub's row is written after the deletions, so a snapshot that is newer than the row sees none of them.
OLD_READERS = f"""
    SELECT 1 FROM pg_stat_activity AS reader, {Scrub._meta.db_table} AS scrub
    WHERE reader.datname = current_database() AND age(reader.backend_xmin) >= age(scrub.xmin)
"""
# An index on an expression has samples of its own.
DELETE_SAMPLES = """
    DELETE FROM pg_statistic WHERE starelid = %s::regclass
    OR starelid IN (SELECT indexrelid FROM pg_index WHERE indrelid = %s::regclass)
"""


def compacting_steps() -> Steps:
    """Returns the steps by name, in their order."""
    if connection.vendor == "sqlite":
        return {"file": rewrite_sqlite_file, "log": empty_sqlite_log}
    tables = sorted(connection.introspection.django_table_names(only_existing=True))
    steps: Steps = {"statistics": partial(renew_statistics, tables)}
    return steps | {f"table {name}": partial(rewrite_table, name) for name in [*tables, "pg_statistic"]}


def fetch(query: str, *parameters: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(query, parameters or None)
        return list(cursor.fetchall()) if cursor.description else []


def rewrite_sqlite_file() -> None:
    # SQLite's secure_delete misses what was freed before it was on, and the copies that moved rows leave.
    fetch("VACUUM")


def empty_sqlite_log() -> None:
    """Moves the rewritten pages from the write-ahead log into the file, over the old ones."""
    fetch("PRAGMA wal_checkpoint(PASSIVE)")  # This kind does the copying without holding up writers.
    [(usual_wait,)] = fetch("PRAGMA busy_timeout")
    fetch(f"PRAGMA busy_timeout={WAIT_MILLISECONDS}")
    try:
        [(was_busy, _, _)] = fetch("PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        fetch(f"PRAGMA busy_timeout={usual_wait}")
    if was_busy:
        raise OperationalError("The write-ahead log is being read.")


def renew_statistics(tables: list[str]) -> None:
    """Replaces the samples of each column's values that PostgreSQL's planner keeps."""
    [(may_delete,)] = fetch("SELECT has_table_privilege('pg_statistic', 'DELETE')")
    for table in tables:
        with transaction.atomic():
            fetch(f"ANALYZE {table}")
            # ANALYZE leaves the old samples of a table that has become empty.
            if may_delete and not fetch(f"SELECT 1 FROM {table} LIMIT 1"):
                fetch(DELETE_SAMPLES, table, table)


def rewrite_table(table: str) -> None:
    """Copies the live rows to new files. A plain VACUUM would only mark the dead ones' space as free."""
    if fetch("SELECT pg_relation_size(%s::regclass)", table) == [(0,)]:
        return
    wait_for_old_readers()
    fetch(f"SET lock_timeout = {WAIT_MILLISECONDS}")
    try:
        fetch(f"VACUUM FULL {table}")
    finally:
        fetch("RESET lock_timeout")


def wait_for_old_readers() -> None:
    """PostgreSQL copies a dead row too, as long as any transaction might still see it."""
    for _ in range(LOOKS_FOR_OLD_READERS):
        if not fetch(OLD_READERS):
            return
        time.sleep(WAIT_MILLISECONDS / 1000 / LOOKS_FOR_OLD_READERS)
    raise OperationalError("A transaction from before the erasure is still open.")
