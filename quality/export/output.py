"""Turns a study into the lines of an export, and those into a file."""

import json
import os
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path

from collection.errors import ReflectError
from collection.models import Study
from quality.export.records import dialogue_records, reflect_records

FORMATS = {"reflect": reflect_records, "dialogues": dialogue_records}
# JSON allows these raw, but many readers would take them for the end of a line.
LINE_BREAK_ESCAPES = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def export_lines(study: Study, format_name: str) -> Iterator[str]:
    mark = {"simulated": True} if study.simulated else {}
    for record in FORMATS[format_name](study):
        yield json.dumps(record | mark, ensure_ascii=False).translate(LINE_BREAK_ESCAPES) + "\n"


def write_whole(path: Path, lines: Iterable[str]) -> int:
    """Writes the file whole or not at all, and returns its number of lines."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise ReflectError(f"{path} is not a file. Name a file, or leave out -o to write to standard output.")
    unfinished = target.with_name(f".reflect-{secrets.token_hex(4)}.part")
    count = 0
    try:
        with unfinished.open("x", encoding="utf-8", newline="") as file:
            for line in lines:
                file.write(line)
                count += 1
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(target)
    except OSError as error:
        raise ReflectError(f"{path} can't be written: {error.strerror}.") from error
    finally:
        if unfinished.exists():
            unfinished.unlink()
    return count
