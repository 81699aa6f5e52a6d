"""Output that appears whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from collection.lib.errors import ReflectError

SCRATCH_PATTERN = ".reflect-" + "[0-9a-f]" * 8
LOCK_FILE = "lock"


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A folder on the same disk, from which the finished output can be moved in one step."""
    scratch = path.parent / f".reflect-{secrets.token_hex(4)}"
    try:
        remove_abandoned_scratch(path.parent)
        scratch.mkdir(mode=0o700)  # A killed process leaves it behind, with workers' ids in it.
        with ExitStack() as held:
            # On a disk without locks the output is still written, and nobody can take it for abandoned.
            with suppress(OSError, NotImplementedError):
                held.enter_context(FileLock(scratch / LOCK_FILE))
            yield scratch
    except OSError as error:
        raise ReflectError(f"{path} can't be written: {error.strerror}.") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def remove_abandoned_scratch(folder: Path) -> None:
    """A writer takes the lock before it writes, so a free lock beside other files means that it has died."""
    for scratch in folder.glob(SCRATCH_PATTERN):
        with suppress(OSError, NotImplementedError):  # A held lock raises Timeout, which is an OSError.
            if not scratch.is_symlink() and any(each.name != LOCK_FILE for each in scratch.iterdir()):
                with FileLock(scratch / LOCK_FILE, timeout=0):
                    pass  # Windows can't remove a folder while a lock in it is held.
                shutil.rmtree(scratch)


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise ReflectError(f"{path} is not a file. Name a file, or leave out -o to write to standard output.")
    with scratch_beside(target) as scratch:
        with (scratch / "new").open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        (scratch / "new").replace(target)


def write_whole(path: Path, lines: Iterable[str]) -> int:
    """Returns the number of lines."""
    count = 0
    with whole_file(path) as file:
        for line in lines:
            file.write(line.encode())
            count += 1
    return count


@contextmanager
def whole_folder(path: Path, *, may_replace: set[str]) -> Iterator[Path]:
    """Fills a folder once all its files are written, if it holds nothing but the names given.

    Hidden entries, such as `.git`, stay as they are.
    """
    target = path.resolve()
    if target.is_file() or not visible_in(target) <= may_replace:
        raise ReflectError(f"{path} holds other files. Name a new or empty folder.")
    with scratch_beside(target) as scratch:
        (scratch / "new").mkdir()
        yield scratch / "new"
        if not target.exists():
            (scratch / "new").replace(target)
            return
        written = visible_in(scratch / "new")
        for name in sorted(written):
            if (scratch / "new" / name).is_dir():
                (target / name).mkdir(exist_ok=True)
            else:
                (scratch / "new" / name).replace(target / name)
        for name in visible_in(target) - written:
            if (target / name).is_file():
                (target / name).unlink()


def visible_in(folder: Path) -> set[str]:
    inside = (each.relative_to(folder) for each in folder.rglob("*"))
    return {each.as_posix() for each in inside if not any(part.startswith(".") for part in each.parts)}
