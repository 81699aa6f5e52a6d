"""The first step of reading any file: its records, whether it is JSON, a table or Parquet."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from collection.lib.errors import ReflectError, Remedy
from collection.lib.sources import Source
from collection.lib.text import first_few, storable
from collection.loading.json_files import JsonObject, NotJson, json_records
from collection.loading.options import ReadOptions
from collection.loading.parquet_files import parquet_rows
from collection.loading.records import BadRecord, Fields, named_pairs
from collection.loading.sheets import csv_readings, xlsx_readings
from collection.loading.tables import TOO_MANY_CELLS, Table, find_table

MAX_FILE_MEGABYTES = 200
SPLIT_IT = " Split it, and load each part."
MOST_REMEDIES = 6
TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".txt"}
STARTS_AS_JSON = re.compile(r"\s*(\[\s*)?\{")


@dataclass(slots=True)
class Record:
    place: str
    fields: Fields = field(default_factory=dict)  # By our names.
    headings: dict[str, str] = field(default_factory=dict)  # The file's name for each of those.
    is_row: bool = False  # A row's values are cells, so all are text.
    problem: str = ""
    remedies: tuple[Remedy, ...] = ()
    bare: Any = None  # The record's value, if that isn't an object.


class Problems(list[str]):
    """What is wrong with a file. Each remedy is kept once, however many records it would mend."""

    def __init__(self, *problems: str) -> None:
        super().__init__(problems)
        self.remedies: dict[str, Remedy] = {}

    def add(self, error: BadRecord | ReflectError, opening: str = "") -> None:
        self.append(f"{opening}{error}")
        for remedy in error.remedies:
            self.remedies.setdefault(remedy.when, remedy)

    def refusal(self, name: str, *remedies: Remedy) -> ReflectError:
        message = storable("\n  ".join([f"Nothing was stored from {name}:", *first_few(self)]))
        own = list(self.remedies.values())[:MOST_REMEDIES]
        return ReflectError(message, *own, *remedies, code="bad_file")


def bytes_of(source: Source) -> bytes:
    return source.read(MAX_FILE_MEGABYTES, SPLIT_IT)


def decoded(content: bytes, encoding: str) -> str:
    remedy = Remedy("To read a file of another encoding, such as Windows'", encoding="cp1252")
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        problem = f"line {line}: not {encoding.upper()} text; save the file as UTF-8"
        raise ReflectError(problem, remedy) from error
    if (nul := text.find("\x00")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise ReflectError(f"line {line}: it holds a NUL byte, which is not text; save it as UTF-8", remedy)
    return text.removeprefix("\ufeff")


def records_of(
    content: bytes, suffix: str, options: ReadOptions, is_header: Callable[[list[str]], int], expected: str
) -> Iterator[Record]:
    """Reads a file's records. `is_header` says, and `expected` describes, what a table's header must name."""
    if suffix in {".xls", ".ods", ".numbers"}:
        raise ReflectError(f"{suffix} files aren't read; save it as xlsx or CSV")
    if suffix in {".parquet", ".pq"}:
        rows = enumerate(parquet_rows(content), start=1)
        return (record_of(f"row {number}", row, options) for number, row in rows)
    if suffix in {".xlsx", ".xlsm"}:
        return rows_of(find_table(xlsx_readings(content), options, is_header, expected), options)
    text = decoded(content, options.encoding)
    if suffix in TABLE_SUFFIXES and not STARTS_AS_JSON.match(text):
        return rows_of(find_table(csv_readings(text), options, is_header, expected), options)
    return (record_of(raw.place, raw.value, options, raw.key) for raw in json_records(text))


def record_of(place: str, value: object, options: ReadOptions, key: str | None = None) -> Record:
    if isinstance(value, NotJson):
        where, _, cause = value.partition(": ")
        return Record(f"{place}, {where}", problem=cause)
    if not isinstance(value, JsonObject | dict):
        return Record(place, bare=value, problem="it must be an object with named fields")
    try:
        pairs = list(named_pairs(value, options))
    except BadRecord as problem:
        return Record(place, problem=str(problem))
    fields = {name: item for name, _, item in pairs} | ({"dialogue_id": key, "id": key} if key else {})
    return Record(place, fields, {name: heading for name, heading, _ in pairs})


def rows_of(table: Table, options: ReadOptions) -> Iterator[Record]:
    columns = list(named_pairs(JsonObject((heading[:200], None) for heading in table.headings), options))
    names, headings = [name for name, _, _ in columns], {name: heading for name, heading, _ in columns}
    for place, cells in table.filled_rows(options):
        problem = TOO_MANY_CELLS if any(cells[len(table.names) :]) else ""
        padded = cells + [""] * (len(names) - len(cells))
        yield Record(place, dict(zip(names, padded, strict=False)), headings, is_row=True, problem=problem)
