"""Backups of the SQLite set-up: a zip file with the database and the key that signs workers' addresses."""

import sqlite3
import zlib
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from collection.batches.lifecycle import hold_everything_outgoing
from collection.lib.atomic_files import scratch_beside, whole_file
from collection.lib.errors import ReflectError
from collection.models import Study
from reflect_site.database import ready_database
from reflect_site.environment import DATABASE_FILE, KEY_FILE


@dataclass(frozen=True)
class Restored:
    replaced: Path | None
    held: str


def require_sqlite() -> None:
    if connection.vendor != "sqlite":
        raise ReflectError("This set-up uses PostgreSQL. Use pg_dump and pg_restore, as in docs/backups.md.")


def dated_name(prefix: str) -> str:
    return f"{prefix}-{timezone.now():%Y%m%d-%H%M%S}.zip"


def is_backup(path: Path) -> bool:
    with suppress(BadZipFile), ZipFile(path) as archive:
        return DATABASE_FILE in archive.namelist()
    return False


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
            write_archive(path, scratch / DATABASE_FILE)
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


def write_archive(path: Path, database: Path) -> None:
    with whole_file(path) as file, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        Path(file.name).chmod(0o600)  # It holds the key, and workers' ids.
        archive.write(database, DATABASE_FILE)
        if (key := settings.REFLECT_HOME / KEY_FILE).exists():
            archive.write(key, KEY_FILE)


def restore(path: Path) -> Restored:
    """Changes nothing until the backup has been checked and brought up to date."""
    require_sqlite()
    live = settings.REFLECT_HOME / DATABASE_FILE
    require_unused(live)
    with scratch_beside(live) as scratch:
        unpack(path, scratch)
        held = make_ready(scratch / DATABASE_FILE, path)
        require_unused(live)
        replaced = live.with_name(dated_name("before-restore")) if live.exists() else None
        if replaced:
            write_archive(replaced, live)
        for leftover in ("-wal", "-shm"):
            Path(f"{live}{leftover}").unlink(missing_ok=True)
        for name in (KEY_FILE, DATABASE_FILE):
            if (scratch / name).exists():
                (scratch / name).chmod(0o600)
                (scratch / name).replace(settings.REFLECT_HOME / name)
    return Restored(replaced, held)


def require_unused(database: Path) -> None:
    """Also folds the write-ahead log into the file. A damaged database passes, since it needs replacing."""
    if not database.exists():
        return
    with closing(sqlite3.connect(database, timeout=1)) as probe, suppress(sqlite3.DatabaseError):
        try:
            probe.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        except sqlite3.OperationalError as error:
            raise ReflectError(f"Stop `reflect serve` and other commands first ({error}).") from error


def unpack(path: Path, folder: Path) -> None:
    try:
        with ZipFile(path) as archive:
            archive.extract(DATABASE_FILE, folder)
            if KEY_FILE in archive.namelist():
                archive.extract(KEY_FILE, folder)
    except OSError as error:
        raise ReflectError(f"{path} can't be unpacked: {error.strerror}.") from error
    except (BadZipFile, EOFError, KeyError, zlib.error) as error:
        raise ReflectError(f"{path} is not a whole backup from `reflect backup`. Nothing changed.") from error


def make_ready(database: Path, origin: Path) -> str:
    live = connection.settings_dict["NAME"]
    connection.close()
    connection.settings_dict["NAME"] = database
    try:
        check_backup(origin)
        ready_database()
        return hold_everything_outgoing()
    finally:
        connection.close()
        connection.settings_dict["NAME"] = live


def check_backup(origin: Path) -> None:
    damaged = ReflectError(f"The database in {origin} is damaged. Nothing changed.")
    try:
        is_sound = connection.cursor().execute("PRAGMA quick_check").fetchone() == ("ok",)
        migrations = MigrationLoader(connection)
    except DatabaseError as error:
        raise damaged from error
    if not (is_sound and migrations.applied_migrations):
        raise damaged
    unknown = migrations.applied_migrations.keys() - migrations.graph.nodes.keys()
    if {app for app, _ in unknown} & migrations.migrated_apps:
        raise ReflectError(f"{origin} comes from a newer version of Reflect. Upgrade, then restore it.")
