"""The first step of reading any file: its records, whether it is JSON, a table or Parquet."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from collection.lib.errors import ReflectError, Remedy
from collection.lib.text import first_few, storable
from collection.loading.candidates import RECORDS_LOOKED_AT
from collection.loading.json_files import JsonObject, NotJson, json_records
from collection.loading.limits import check_unpacked
from collection.loading.options import ReadOptions
from collection.loading.parquet_files import parquet_rows
from collection.loading.reading import Reading
from collection.loading.records import BadRecord, Fields, named_pairs
from collection.loading.sheets import LINE_END, csv_readings, xlsx_readings
from collection.loading.tables import TOO_MANY_CELLS, Table, find_table
from collection.loading.text_files import Text

MOST_REMEDIES = 6
BYTES_PER_FIELD = 40  # Even a blank takes this much memory, once a short row is filled up.
BINARY_SUFFIXES = {".xls", ".ods", ".numbers", ".parquet", ".pq", ".xlsx", ".xlsm"}
TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".txt"}
JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
CODE_FENCE = "```"
STARTS_AS_JSON = re.compile(r"\s*(\[\s*)?\{")


@dataclass(slots=True)
class Record:
    place: str
    fields: Fields = field(default_factory=dict)  # By our names.
    headings: dict[str, str] = field(default_factory=dict)  # The file's name for each of those.
    is_row: bool = False  # A row's values are cells, so all are text.
    problem: str = ""
    remedies: tuple[Remedy, ...] = ()
    follows_gap: bool = False  # A blank row, or the header again, stands above it.
    bare: Any = None  # The record's value, if that isn't an object.


class Problems(list[str]):
    """What is wrong with a file. Each remedy is kept once, however many records it would mend."""

    def __init__(self, *problems: str) -> None:
        super().__init__(problems)
        self.remedies: dict[str, Remedy] = {}

    def add(self, error: BadRecord | ReflectError, opening: str = "") -> None:
        self.append(f"{opening}{error}")
        for remedy in error.remedies:
            if len(self.remedies) < MOST_REMEDIES:
                self.remedies.setdefault(remedy.when, remedy)

    def refusal(self, name: str, *remedies: Remedy) -> ReflectError:
        message = storable("\n  ".join([f"Nothing was stored from {name}:", *first_few(self)]))
        return ReflectError(message, *self.remedies.values(), *remedies, code="bad_file")


def records_of(
    content: bytes, suffix: str, reading: Reading, is_header: Callable[[list[str]], int], expected: str
) -> Iterator[Record]:
    """Reads a file's records. `is_header` says, and `expected` describes, what a table's header must name."""
    options = reading.options
    if suffix in {".xls", ".ods", ".numbers"}:
        raise ReflectError(f"{suffix} files aren't read; save it as xlsx or CSV")
    if suffix in {".parquet", ".pq"}:
        rows = enumerate(parquet_rows(content), start=1)
        return (record_of(f"row {number}", row, options) for number, row in rows)
    if suffix in {".xlsx", ".xlsm"}:
        return rows_of(
            find_table(xlsx_readings(content, reading.remarks), reading, is_header, expected), reading
        )
    if not (opening := (text := Text(content, options.encoding)).opening):
        raise ReflectError("it is empty")
    if suffix in TABLE_SUFFIXES and not STARTS_AS_JSON.match(opening):
        # As copied from a chat. The first fence is a row above the header.
        if opening.startswith(CODE_FENCE):
            text.utf8 = text.whole().rstrip().removesuffix(CODE_FENCE).encode(errors="surrogatepass")
        return rows_of(find_table(csv_readings(text), reading, is_header, expected), reading)
    if suffix not in {"", *JSON_SUFFIXES} and not opening.lstrip().startswith(("[", "{")):
        raise ReflectError(
            f"a {suffix} file is read only as JSON; save a table as .csv, or a transcript as .txt"
        )
    return (record_of(raw.place, raw.value, options, raw.key) for raw in json_records(text))


def record_of(place: str, value: object, options: ReadOptions, key: str | None = None) -> Record:
    if isinstance(value, NotJson):
        where, _, cause = value.partition(": ")
        return Record(f"{place}, {where}", problem=cause)
    if not isinstance(value, JsonObject | dict):
        return Record(
            place, {"id": key} if key else {}, bare=value, problem="it must be an object with named fields"
        )
    try:
        pairs = list(named_pairs(value, options))
    except BadRecord as problem:
        return refused(place, problem)
    fields = {name: item for name, _, item in pairs}
    if key:  # The key is the id, so another id inside is only metadata.
        inner = {
            f"own_{name}": fields[name] for name in ("id", "dialogue_id") if fields.get(name, key) != key
        }
        fields |= inner | {"dialogue_id": key, "id": key}
    return Record(place, fields, {name: heading for name, heading, _ in pairs})


def as_in_file(record: Record) -> Fields:
    """Returns the record's fields under the file's own names."""
    return {record.headings.get(name, name): value for name, value in record.fields.items()}


def headings_of(records: Iterable[Record]) -> dict[str, str]:
    return {name: heading for each in records for name, heading in each.headings.items()}


def looked_at(records: Iterator[Record]) -> tuple[list[Record], Iterator[Record]]:
    """Returns the first records that can be read, and all the records."""
    first = list(islice(records, RECORDS_LOOKED_AT))
    return [each for each in first if not each.problem], chain(first, records)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(LINE_END.split(text), start=1) if line.strip())


def refused(place: str, problem: BadRecord) -> Record:
    return Record(place, problem=str(problem), remedies=problem.remedies)


def rows_of(table: Table, reading: Reading) -> Iterator[Record]:
    named = JsonObject((heading[:200], None) for heading in table.headings[: len(table.names)])
    columns = list(named_pairs(named, reading.options))
    names, headings = [name for name, _, _ in columns], {name: heading for name, heading, _ in columns}
    blanks = 0
    for (place, cells), follows_gap in table.data_rows(reading):
        problem = TOO_MANY_CELLS if any(cells[len(names) :]) else ""
        missing = [""] * (len(names) - len(cells))
        blanks += len(missing)
        check_unpacked(blanks * BYTES_PER_FIELD)
        fields = dict(zip(names, cells + missing, strict=False))
        yield Record(place, fields, headings, is_row=True, problem=problem, follows_gap=follows_gap)
