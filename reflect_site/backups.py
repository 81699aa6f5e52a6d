"""Making and restoring backups of the SQLite set-up."""

import os
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from collection.lib.atomic_files import scratch_beside
from collection.lib.errors import ReflectError
from collection.models import Study
from reflect_site.backup_files import REPLACED_PREFIX, is_backup, is_sound, unpack, write_archive
from reflect_site.database import ready_database
from reflect_site.environment import DATABASE_FILE, KEY_FILE
from reflect_site.services.erasure_log import learn_before_restoring, log_version
from reflect_site.services.restoring import catch_up
from reflect_site.services.scrubbing import scrub, scrub_note


@dataclass(frozen=True)
class Restored:
    replaced: Path | None
    told: str


def require_sqlite() -> None:
    if connection.vendor != "sqlite":
        raise ReflectError(
            "This set-up uses PostgreSQL. Use pg_dump and pg_restore, as in docs/operations/backups.md."
        )


def dated_name(prefix: str) -> str:
    return f"{prefix}-{timezone.now():%Y%m%d-%H%M%S}.zip"


def back_up(path: Path) -> None:
    """Copies one moment of the database, while workers carry on."""
    require_sqlite()
    in_use = path.resolve().parent == settings.REFLECT_HOME and path.resolve().name.startswith(DATABASE_FILE)
    if in_use or (path.exists() and not is_backup(path)):
        raise ReflectError(f"{path} is not a backup, so it won't be replaced. Name another file.")
    live = settings.REFLECT_HOME / DATABASE_FILE
    no_study = ReflectError(f"{settings.REFLECT_HOME} holds no study to back up. Is REFLECT_HOME right?")
    if not live.exists():  # This happens when a scheduled job lacks the variable.
        raise no_study
    try:
        with closing(open_for_copying(live)) as database, scratch_beside(path) as scratch:
            if not holds_a_study(database):
                raise no_study
            database.execute("VACUUM INTO ?", [str(scratch / DATABASE_FILE)])
            database.close()  # Compressing takes a while, and the database may be locked for us alone.
            write_archive(path, scratch / DATABASE_FILE, settings.REFLECT_HOME)
    except sqlite3.Error as error:
        raise ReflectError(f"{live} can't be copied to {path}: {error}.") from error


def open_for_copying(live: Path) -> sqlite3.Connection:
    """Needs no free space in the home."""
    database = sqlite3.connect(live, timeout=60)
    try:
        database.execute("PRAGMA schema_version")
    except sqlite3.OperationalError:
        # The first reader makes a file to share with others. A reader that locks them out does without it.
        database.close()
        database = sqlite3.connect(live, timeout=60)
        database.execute("PRAGMA locking_mode=EXCLUSIVE")
    return database


def holds_a_study(database: sqlite3.Connection) -> bool:
    table = Study._meta.db_table
    has_table = database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchall()
    return bool(has_table and database.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchall())


def restore(path: Path, *, with_deleted: bool = False) -> Restored:
    """Replaces nothing until the backup has been checked, brought up to date and erased from."""
    require_sqlite()
    live = settings.REFLECT_HOME / DATABASE_FILE
    require_unused(live)
    with scratch_beside(live) as scratch:
        unpack(path, scratch)
        if not is_sound(scratch / DATABASE_FILE):
            raise ReflectError(f"The database in {path} is damaged. Nothing changed.")
        told = make_ready(scratch, path, with_deleted=with_deleted)
        require_unused(live)
        replaced = keep_replaced(live) if live.exists() else None
        for leftover in ("-wal", "-shm"):
            Path(f"{live}{leftover}").unlink(missing_ok=True)
        for name in (KEY_FILE, DATABASE_FILE):
            if (scratch / name).exists():
                (scratch / name).chmod(0o600)
                (scratch / name).replace(settings.REFLECT_HOME / name)
    scrub()
    return Restored(replaced, told + scrub_note())


def keep_replaced(live: Path) -> Path:
    """A damaged database is marked as clean for now, or the restore's own scrub would delete it."""
    path = live.with_name(dated_name(REPLACED_PREFIX))
    write_archive(path, live, settings.REFLECT_HOME, comment=b"" if is_sound(live) else log_version())
    return path


def require_unused(database: Path) -> None:
    """Also folds the write-ahead log into the file. A damaged database passes, since it needs replacing."""
    if not database.exists():
        return
    with closing(sqlite3.connect(database, timeout=1)) as probe, suppress(sqlite3.DatabaseError):
        try:
            probe.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        except sqlite3.OperationalError as error:
            raise ReflectError(f"Stop `reflect serve` and other commands first ({error}).") from error


def make_ready(unpacked: Path, origin: Path, *, with_deleted: bool) -> str:
    if (key := unpacked / KEY_FILE).exists() and not os.environ.get("REFLECT_SECRET_KEY"):
        settings.SECRET_KEY = key.read_text().strip()  # Erased ids must be hashed by the key that will serve.
    live = connection.settings_dict["NAME"]
    connection.close()
    connection.settings_dict["NAME"] = unpacked / DATABASE_FILE
    try:
        refuse_newer_backup(origin)
        ready_database()
        learn_before_restoring(settings.REFLECT_HOME / DATABASE_FILE, unpacked)
        return catch_up(with_deleted=with_deleted)
    finally:
        connection.close()
        connection.settings_dict["NAME"] = live


def refuse_newer_backup(origin: Path) -> None:
    migrations = MigrationLoader(connection)
    unknown = migrations.applied_migrations.keys() - migrations.graph.nodes.keys()
    if {app for app, _ in unknown} & migrations.migrated_apps:
        raise ReflectError(f"{origin} comes from a newer version of Reflect. Upgrade, then restore it.")
