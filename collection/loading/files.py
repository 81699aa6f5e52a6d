"""Turns a file into records, or into a list of what is wrong with it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from collection.lib.errors import ReflectError
from collection.lib.text import first_few, storable
from collection.loading import layouts
from collection.loading.batch_results import add_batch_result
from collection.loading.finished import add_finished_record, is_finished_record
from collection.loading.json_files import RawRecord, json_records
from collection.loading.options import FIELD, ReadOptions
from collection.loading.records import (
    BadRecord,
    Fields,
    dialogue_record,
    named_fields,
    parse_id,
    place_with_id,
)
from collection.loading.sheets import csv_readings, xlsx_readings
from collection.loading.tables import Table, find_table
from collection.loading.work_records import Contents

MAX_FILE_MEGABYTES = 200
TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".txt"}
STARTS_AS_JSON = re.compile(r"\s*(\[\s*)?\{")
# Where a record stands, and the step that adds it to the contents.
Step = tuple[str, Callable[[], None]]


def read_file(path: Path, options: ReadOptions | None = None) -> Contents:
    try:
        check_size(path.stat().st_size, str(path))
        return parse_file(path.read_bytes(), str(path), options or ReadOptions())
    except OSError as error:
        raise refusal(str(path), [f"it can't be read ({error.strerror})"]) from error


def read_records(records: Iterable[Mapping[str, Any]], options: ReadOptions) -> Contents:
    """Records from a program go by the same rules as those of a JSON file."""

    def plain(value: Any) -> Any:
        return value.tolist()  # These are numpy's arrays and numbers, which pandas hands out.

    try:
        content = json.dumps([records] if isinstance(records, Mapping) else list(records), default=plain)
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise ReflectError("Give a path, or a list of dicts that hold texts, numbers and lists.") from error
    return parse_file(content.encode(), "the records", replace(options, encoding="utf-8"))


def check_size(size: int, name: str) -> None:
    if size > MAX_FILE_MEGABYTES * 1_000_000:
        raise refusal(name, [f"it is larger than {MAX_FILE_MEGABYTES} MB; split it and load each part"])


def refusal(name: str, problems: list[str]) -> ReflectError:
    return ReflectError(storable("\n  ".join([f"Nothing was stored from {name}:", *first_few(problems)])))


def parse_file(content: bytes, name: str, options: ReadOptions) -> Contents:
    contents, problems = Contents(), []
    try:
        for place, add in steps(contents, content, Path(name).suffix.lower(), options):
            try:
                add()
            except BadRecord as problem:
                problems.append(f"{place}: {problem}")
    except ReflectError as problem:
        problems.append(str(problem))
    if problems or not (contents.dialogues or contents.work):
        raise refusal(name, problems or ["it holds no dialogues"])
    return contents


def steps(contents: Contents, content: bytes, suffix: str, options: ReadOptions) -> Iterator[Step]:
    if suffix in {".xls", ".ods", ".numbers"}:
        raise ReflectError(f"{suffix} files aren't read; save it as xlsx or CSV")
    if suffix in {".xlsx", ".xlsm"}:
        return table_steps(contents, find_table(xlsx_readings(content), options), options)
    text = decoded(content, options.encoding)
    if suffix in TABLE_SUFFIXES and not STARTS_AS_JSON.match(text):
        return table_steps(contents, find_table(csv_readings(text), options), options)
    return (json_step(contents, raw, options) for raw in json_records(text))


def decoded(content: bytes, encoding: str) -> str:
    advice = "save the file as UTF-8, or give its encoding, such as cp1252 (the command's --encoding)"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        raise ReflectError(f"line {line}: not {encoding.upper()} text; {advice}") from error
    if (nul := text.find("\x00")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise ReflectError(f"line {line}: it holds a NUL byte, which is not text; {advice}")
    return text.removeprefix("\ufeff")


def json_step(contents: Contents, raw: RawRecord, options: ReadOptions) -> Step:
    place = raw.place
    try:
        place = place_with_id(raw.place, parse_id(raw.key))
        fields = named_fields(raw.value, options)
        fields["id"] = raw.key or fields.get("dialogue_id", fields.get("id"))
        place = place_with_id(raw.place, parse_id(fields["id"]))
    except BadRecord as problem:
        return place, partial(fail, problem)
    if is_finished_record(fields):
        return place, partial(add_finished_record, contents, place, fields)
    layout = layouts.from_messages if "messages" in fields else layouts.from_turn_columns
    return place, lambda: contents.dialogues.append(dialogue_record(place, layout(fields)))


def fail(problem: BadRecord) -> None:
    raise problem


def is_read(column: str) -> bool:
    return not column or column == "dialogue_id" or bool(FIELD.fullmatch(column))


def table_steps(contents: Contents, table: Table, options: ReadOptions) -> Iterator[Step]:
    def add(place: str, layout: Callable[[], Fields]) -> None:
        contents.dialogues.append(dialogue_record(place, layout()))

    rows = table.named_rows(options)
    if table.holds_batch_results:
        if options.stage is None:
            raise ReflectError("it holds MTurk results; say which stage they are with --stage 1 or --stage 2")
        for place, row in rows:
            yield place, partial(add_batch_result, contents, place, row, options)
        return
    contents.unread_columns = [name.removeprefix("unused_") for name in table.names if not is_read(name)]
    if "text" in table.names and not {"turns", "turn_1", "messages"} & set(table.names):
        for place, group in layouts.dialogue_groups(rows):
            place = place_with_id(place, group[0]["id"])
            yield place, partial(add, place, partial(layouts.from_turn_rows, group))
    else:
        for place, row in rows:
            place = place_with_id(place, row.get("id", ""))
            yield place, partial(add, place, partial(layouts.from_cells, row))
