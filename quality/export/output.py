"""Turns a study into an export of a given format and file type."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from collection.lib.atomic_files import whole_file, whole_folder, write_whole
from collection.lib.errors import ReflectError
from collection.lib.spreadsheets import csv_lines, write_xlsx
from collection.models import Study
from quality.export.json_lines import json_line
from quality.export.records import Record, dialogue_records, reflect_records
from quality.export.release import RELEASE_FILES, write_release
from quality.export.rows import flat_columns, flat_rows, raw_columns, raw_rows
from quality.export.training import PERCENT_IN_SPLIT, training_examples

RECORDS: dict[str, Callable[..., Iterator[Record]]] = {
    "reflect": reflect_records,
    "dialogues": dialogue_records,
    "flat": flat_rows,
    "raw": raw_rows,
    "training": training_examples,
    "training_plain": partial(training_examples, inferences=False),
}
# The formats that fit a table, each with what gives its columns.
TABLES: dict[str, Callable[[Study], list[str]]] = {"flat": flat_columns, "raw": raw_columns}
SPLIT_FILES = {split: f"{split}.jsonl" for split in PERCENT_IN_SPLIT}
FORMATS = [*RECORDS, "release"]


def add_table_format(
    name: str, records: Callable[[Study], Iterator[Record]], columns: Callable[[Study], list[str]]
) -> None:
    """For the apps above this one."""
    if name not in FORMATS:
        FORMATS.append(name)
    RECORDS[name], TABLES[name] = records, columns


def check_split(format_name: str, split: str) -> None:
    if split and not (format_name.startswith("training") and split in PERCENT_IN_SPLIT):
        raise ReflectError(f"Only the training formats have splits: {', '.join(PERCENT_IN_SPLIT)}.")


def export_lines(study: Study, format_name: str, split: str = "") -> Iterator[str]:
    if format_name not in FORMATS:
        raise ReflectError(f"There is no format named “{format_name}”. There are: {', '.join(FORMATS)}.")
    if format_name not in RECORDS:
        raise ReflectError("A release is a folder, so it needs a name.", code="needs_path")
    check_split(format_name, split)
    records = RECORDS[format_name](study, split=split) if split else RECORDS[format_name](study)
    return (json_line(study, record) for record in records)


def table_rows(study: Study, format_name: str) -> Iterator[list[object]]:
    names, mark = TABLES[format_name](study), [True] * study.simulated
    yield [*names, *["simulated"] * study.simulated]
    for record in RECORDS[format_name](study):
        cells = (record[name] for name in names)
        yield [*(json.dumps(cell) if isinstance(cell, list) else cell for cell in cells), *mark]


def write_export(study: Study, format_name: str, path: Path, split: str = "", **credit: str) -> int:
    """Writes the export whole or not at all, and returns its number of records.

    In a folder, a training format has a file for each split. `credit` has a release's `url` and `creator`.
    """
    check_split(format_name, split)
    if format_name.startswith("training") and path.is_dir():
        if split:
            raise ReflectError("A folder gets every split. For one split, name a file.")
        with whole_folder(path, may_replace=set(SPLIT_FILES.values())) as folder:
            return write_splits(study, format_name, folder)
    if format_name == "release":
        with whole_folder(path, may_replace=RELEASE_FILES) as folder:
            return write_release(study, folder, **credit)
    suffix = path.suffix.lower()
    if suffix not in {".csv", ".xlsx"}:
        return write_whole(path, export_lines(study, format_name, split))
    if format_name not in TABLES:
        raise ReflectError(
            f"Only the formats {', '.join(TABLES)} fit a {suffix} file. Choose one, or name it .jsonl."
        )
    if suffix == ".csv":
        return write_whole(path, csv_lines(table_rows(study, format_name))) - 1
    with whole_file(path) as file:
        return write_xlsx(file, table_rows(study, format_name)) - 1


def write_splits(study: Study, format_name: str, folder: Path) -> int:
    """An empty split would make the `datasets` loader fail, so it gets no file."""
    counts = {
        name: write_whole(folder / name, export_lines(study, format_name, split))
        for split, name in SPLIT_FILES.items()
    }
    for name in (name for name, count in counts.items() if not count):
        (folder / name).unlink()
    return sum(counts.values())
