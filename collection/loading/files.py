"""Turns a file into dialogue records, or into a list of what is wrong with it."""

from pathlib import Path

from collection.errors import ReflectError
from collection.loading.json_files import json_records
from collection.loading.records import BadRecord, DialogueRecord, parse_record
from collection.text import first_few

MAX_FILE_MEGABYTES = 200


def read_dialogues(path: Path) -> list[DialogueRecord]:
    try:
        check_size(path.stat().st_size, str(path))
        return parse_dialogues(path.read_bytes(), str(path))
    except OSError as error:
        raise refusal(str(path), [f"it can't be read ({error.strerror})"]) from error


def check_size(size: int, name: str) -> None:
    if size > MAX_FILE_MEGABYTES * 1_000_000:
        raise refusal(name, [f"it is larger than {MAX_FILE_MEGABYTES} MB; split it and load each part"])


def parse_dialogues(content: bytes, name: str) -> list[DialogueRecord]:
    records, problems = [], []
    try:
        for raw in json_records(decoded(content)):
            try:
                records.append(parse_record(raw))
            except BadRecord as problem:
                problems.append(str(problem))
    except ReflectError as problem:
        problems.append(str(problem))
    if problems or not records:
        raise refusal(name, problems or ["it holds no dialogues"])
    return records


def refusal(name: str, problems: list[str]) -> ReflectError:
    return ReflectError("\n  ".join([f"Nothing was stored from {name}:", *first_few(problems)]))


def decoded(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ReflectError(f"line {line}: not UTF-8 text; save the file as UTF-8") from error
