"""Turns a study into an export of a given format and file type."""

import json
from collections.abc import Iterator
from pathlib import Path

from collection.lib.atomic_files import whole_file, whole_folder, write_whole
from collection.lib.errors import ReflectError
from collection.lib.spreadsheets import csv_lines, write_xlsx
from collection.models import Study
from quality.export.json_lines import json_line
from quality.export.records import dialogue_records, reflect_records
from quality.export.release import RELEASE_FILES, write_release
from quality.export.rows import FLAT_COLUMNS, RAW_COLUMNS, flat_rows, raw_rows
from quality.export.training import training_examples

RECORDS = {
    "reflect": reflect_records,
    "dialogues": dialogue_records,
    "flat": flat_rows,
    "raw": raw_rows,
    "training": training_examples,
}
TABLES = {"flat": FLAT_COLUMNS, "raw": RAW_COLUMNS}
FORMATS = [*RECORDS, "release"]


def export_lines(study: Study, format_name: str) -> Iterator[str]:
    if format_name not in FORMATS:
        raise ReflectError(f"There is no format named “{format_name}”. There are: {', '.join(FORMATS)}.")
    if format_name not in RECORDS:
        raise ReflectError("A release is a folder, so it needs a name.", code="needs_path")
    return (json_line(study, record) for record in RECORDS[format_name](study))


def table_rows(study: Study, format_name: str) -> Iterator[list[object]]:
    names, mark = TABLES[format_name], [True] * study.simulated
    yield [*names, *["simulated"] * study.simulated]
    for record in RECORDS[format_name](study):
        cells = (record[name] for name in names)
        yield [*(json.dumps(cell) if isinstance(cell, list) else cell for cell in cells), *mark]


def write_export(study: Study, format_name: str, path: Path) -> int:
    """Writes the export whole or not at all, and returns its number of records."""
    if format_name == "release":
        with whole_folder(path, may_replace=RELEASE_FILES) as folder:
            return write_release(study, folder)
    suffix = path.suffix.lower()
    if suffix not in {".csv", ".xlsx"}:
        return write_whole(path, export_lines(study, format_name))
    if format_name not in TABLES:
        raise ReflectError(
            f"Only the flat and raw formats fit a {suffix} file. Choose one, or name it .jsonl."
        )
    if suffix == ".csv":
        return write_whole(path, csv_lines(table_rows(study, format_name))) - 1
    with whole_file(path) as file:
        return write_xlsx(file, table_rows(study, format_name)) - 1
