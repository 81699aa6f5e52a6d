"""Output that appears whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from collection.lib.errors import ReflectError


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A folder on the same disk, from which the finished output can be moved in one step."""
    scratch = path.parent / f".reflect-{secrets.token_hex(4)}"
    try:
        scratch.mkdir()
        yield scratch
    except OSError as error:
        raise ReflectError(f"{path} can't be written: {error.strerror}.") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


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
    """Replaces a folder only if it holds nothing but the names given."""
    target = path.resolve()
    if target.is_file() or any(
        each.relative_to(target).as_posix() not in may_replace for each in target.rglob("*")
    ):
        raise ReflectError(f"{path} holds other files. Name a new or empty folder.")
    with scratch_beside(target) as scratch:
        (scratch / "new").mkdir()
        yield scratch / "new"
        if target.exists():
            target.replace(scratch / "old")
        (scratch / "new").replace(target)
