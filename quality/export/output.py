"""Turns a study into an export of a given format and file type."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

from collection.lib.atomic_files import whole_folder, write_whole
from collection.lib.errors import ReflectError
from collection.models import Study
from quality.export.json_lines import json_line
from quality.export.own_answers import questionnaire_columns, questionnaire_rows
from quality.export.parquet import write_parquet
from quality.export.records import Columns, Record, dialogue_records
from quality.export.release import columns as release_columns
from quality.export.release import release_folder, uniform, write_release
from quality.export.rows import (
    flat_columns,
    flat_rows,
    raw_columns,
    raw_rows,
    replacement_columns,
    replacement_rows,
)
from quality.export.sets import reflect_records
from quality.export.splits import ALL, PERCENT_IN_SPLIT, SPLIT_CHOICES, Splits, splits
from quality.export.training import TRAINING_FORMATS, training_examples
from quality.export.wordings import WORDING_COLUMNS, wording_rows

RECORDS: dict[str, Callable[[Study], Iterator[Record]]] = {
    "reflect": reflect_records,
    "dialogues": dialogue_records,
    "flat": flat_rows,
    "raw": raw_rows,
    "replacements": replacement_rows,
    "wordings": wording_rows,
    "questionnaire": questionnaire_rows,
}
# The formats that fit a table, each with what gives its columns.
TABLES: dict[str, Callable[[Study], Columns]] = {
    "flat": flat_columns,
    "raw": raw_columns,
    "replacements": replacement_columns,
    "wordings": lambda study: WORDING_COLUMNS,
    "questionnaire": questionnaire_columns,
}
SPLIT_FILES = {split: f"{split}.jsonl" for split in PERCENT_IN_SPLIT}
FORMATS = [*RECORDS, *TRAINING_FORMATS, "release"]
FOLDER = "zip"  # The file type of an export that is a folder, since it travels as an archive.


def add_format(
    name: str, records: Callable[[Study], Iterator[Record]], columns: Callable[[Study], Columns] | None = None
) -> None:
    """For the apps above this one. A format with columns fits a table."""
    if name not in FORMATS:
        FORMATS.append(name)
    RECORDS[name] = records
    if columns:
        TABLES[name] = columns


def formats_that_fit(file_type: str) -> list[str]:
    tables = list(TABLES)
    return {"jsonl": FORMATS, "csv": tables, "xlsx": tables, "parquet": ["reflect", *tables]}.get(
        file_type, []
    )


def check_format(format_name: str, split: str) -> None:
    if format_name not in FORMATS:
        raise ReflectError(f"There is no format named “{format_name}”. There are: {', '.join(FORMATS)}.")
    if split and not (format_name in TRAINING_FORMATS and split in SPLIT_CHOICES):
        raise ReflectError(f"Only the training formats have splits: {', '.join(SPLIT_CHOICES)}.")


def check_credit(format_name: str, creator: str, url: str) -> None:
    if (creator or url) and format_name != "release":
        raise ReflectError("Only a release names a creator and an address.")


def check_file_type(format_name: str, file_type: str, split: str) -> None:
    is_training = format_name in TRAINING_FORMATS
    if file_type == FOLDER:
        if format_name in RECORDS:
            raise ReflectError("Only a release and the training formats fill a folder.")
        if split not in {"", ALL}:
            raise ReflectError("A folder gets every split. For one split, name a file.")
    elif format_name not in (fitting := formats_that_fit(file_type)):
        raise ReflectError(
            f"Only the formats {', '.join(fitting)} fit a .{file_type} file. Choose one, or name it .jsonl."
        )
    elif not (is_training or format_name in RECORDS):
        raise ReflectError("A release is a folder, so it needs a name.", code="needs_path")
    elif is_training and not split:
        raise ReflectError(
            "A loader would train on the test rows of a file that has every split.", code="needs_split"
        )


def export_lines(study: Study, format_name: str, split: str = "") -> Iterator[str]:
    check_format(format_name, split)
    check_file_type(format_name, "jsonl", split)
    if format_name in RECORDS:
        return (json_line(study, record) for record in RECORDS[format_name](study))
    return training_lines(study, format_name, splits(study), split)


def training_lines(study: Study, format_name: str, stored: Splits, split: str) -> Iterator[str]:
    examples = training_examples(study, stored, split, inferences=TRAINING_FORMATS[format_name])
    return (json_line(study, each) for each in examples)


def table_rows(study: Study, format_name: str) -> Iterator[list[object]]:
    names, mark = TABLES[format_name](study), [True] * study.simulated
    yield [*names, *["simulated"] * study.simulated]
    for record in RECORDS[format_name](study):
        cells = (record[name] for name in names)
        yield [
            *(json.dumps(cell, ensure_ascii=False) if isinstance(cell, list) else cell for cell in cells),
            *mark,
        ]


def export_parquet(
    study: Study,
    format_name: str,
    file: BinaryIO,
    through: Callable[[Iterator[Record]], Iterator[Record]] = iter,
) -> int:
    records = through(RECORDS[format_name](study))
    if format_name in TABLES:
        columns = TABLES[format_name](study)
    else:
        columns = {name: kind for name, kind, _ in release_columns(study)}
        records = (uniform(each, set(columns)) for each in records)
    if study.simulated:
        columns, records = columns | {"simulated": "bool"}, (each | {"simulated": True} for each in records)
    return write_parquet(file, columns, records)


def file_type_for(format_name: str, name: str, split: str) -> str:
    """Says what an export under this name is. `name` is text, so that it can end in a slash."""
    check_format(format_name, split)
    path = Path(name).expanduser()
    is_folder = path.is_dir() or name.endswith(("/", os.sep))
    is_new_folder = not (split or path.suffix or path.exists())
    if format_name == "release" or (format_name in TRAINING_FORMATS and (is_folder or is_new_folder)):
        return FOLDER
    if is_folder:
        raise ReflectError(f"{name} is not a file. Only a release and the training formats fill a folder.")
    ending = path.suffix.lower()[1:]
    return ending if ending in {"csv", "xlsx", "parquet"} else "jsonl"


def export_folder(format_name: str, path: Path, *, creator: str, url: str) -> AbstractContextManager[Path]:
    """Yields an empty folder to fill, which then appears at the path, whole or not at all."""
    if format_name == "release":
        return release_folder(path, creator=creator, url=url)
    return whole_folder(path, may_replace=set(SPLIT_FILES.values()))


def fill_folder(study: Study, format_name: str, folder: Path) -> int:
    """Writes a release, or a file for each training split, and returns the number of records."""
    if format_name == "release":
        return write_release(study, folder)
    return write_splits(study, format_name, folder)


def write_splits(study: Study, format_name: str, folder: Path) -> int:
    """An empty split would make the `datasets` loader fail, so it gets no file."""
    stored = splits(study)
    counts = {
        name: write_whole(folder / name, training_lines(study, format_name, stored, split))
        for split, name in SPLIT_FILES.items()
    }
    for name in (name for name, count in counts.items() if not count):
        (folder / name).unlink()
    return sum(counts.values())
