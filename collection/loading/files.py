"""Turns a file into dialogue records, or into a list of what is wrong with it."""

from pathlib import Path

from collection.errors import ReflectError
from collection.loading.json_files import json_records
from collection.loading.records import BadRecord, DialogueRecord, parse_record
from collection.text import first_few

MAX_FILE_MEGABYTES = 200


def read_dialogues(path: Path) -> list[DialogueRecord]:
    records, problems = [], []
    try:
        for raw in json_records(read_text(path)):
            try:
                records.append(parse_record(raw))
            except BadRecord as problem:
                problems.append(str(problem))
    except ReflectError as problem:
        problems.append(str(problem))
    if problems or not records:
        listed = first_few(problems) or ["it holds no dialogues"]
        raise ReflectError("\n  ".join([f"Nothing was stored from {path}:", *listed]))
    return records


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_MEGABYTES * 1_000_000:
            raise ReflectError(f"it is larger than {MAX_FILE_MEGABYTES} MB; split it and load each part")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ReflectError(f"it can't be read ({error.strerror})") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ReflectError(f"line {line}: not UTF-8 text; save the file as UTF-8") from error
    return text
