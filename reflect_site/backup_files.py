"""The zip file that a backup is: the database, the key that signs workers' addresses, and the erasure log."""

import sqlite3
import zlib
from contextlib import closing, suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from collection.lib.atomic_files import whole_file
from collection.lib.errors import ReflectError
from reflect_site.environment import DATABASE_FILE, ERASURE_LOG_FILE, KEY_FILE

BESIDE_THE_DATABASE = [KEY_FILE, ERASURE_LOG_FILE]
REPLACED_PREFIX = "before-restore"


def is_backup(path: Path) -> bool:
    with suppress(BadZipFile), ZipFile(path) as archive:
        return DATABASE_FILE in archive.namelist()
    return False


def write_archive(path: Path, database: Path, home: Path, *, comment: bytes = b"") -> None:
    with whole_file(path) as file, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        Path(file.name).chmod(0o600)  # It holds the key, and workers' ids.
        archive.comment = comment
        archive.write(database, DATABASE_FILE)
        for name in BESIDE_THE_DATABASE:
            if (home / name).exists():
                archive.write(home / name, name)


def comment_of(path: Path) -> bytes:
    with suppress(BadZipFile), ZipFile(path) as archive:
        return archive.comment
    return b""


def unpack(path: Path, folder: Path) -> None:
    try:
        with ZipFile(path) as archive:
            archive.extractall(folder, [DATABASE_FILE, *set(BESIDE_THE_DATABASE) & set(archive.namelist())])
    except OSError as error:
        raise ReflectError(f"{path} can't be unpacked: {error.strerror}.") from error
    except (BadZipFile, EOFError, KeyError, zlib.error) as error:
        raise ReflectError(
            f"{path} is not a whole backup from `reflect backup`. Nothing changed.", code="damaged"
        ) from error


def is_sound(database: Path) -> bool:
    """Whether the file is an undamaged database that Django has set up."""
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(database)) as opened:
        is_whole = opened.execute("PRAGMA quick_check").fetchone() == ("ok",)
        return is_whole and bool(opened.execute("SELECT 1 FROM django_migrations").fetchall())
    return False
