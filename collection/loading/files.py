"""Turns a file or a folder into dialogues and work, or into a list of what is wrong with it.

It is one pipeline: `containers` reads the records, `mapping` and `layouts` pick their fields, and `records`
checks each dialogue.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from collection.lib.errors import ReflectError, Remedy
from collection.lib.sources import Source
from collection.loading.containers import (
    MAX_FILE_MEGABYTES,
    SPLIT_IT,
    STARTS_AS_JSON,
    TABLE_SUFFIXES,
    Problems,
    Record,
    bytes_of,
    decoded,
    records_of,
)
from collection.loading.mapping import Step, steps_for, text_remedies
from collection.loading.options import ReadOptions
from collection.loading.records import BadRecord
from collection.loading.speaker_labels import label_of
from collection.loading.tables import DIALOGUE_HEADER, NoHeader, heads_dialogues
from collection.loading.work_records import Contents

DATA_SUFFIXES = {*TABLE_SUFFIXES, ".json", ".jsonl", ".ndjson", ".xlsx", ".parquet"}
LONGEST_HEADING = 30  # A longer cell in the first row is data, and no help in advice.
NOT_DATA = re.compile(
    r"[._~].*|(readme|licen[cs]e|dataset_infos?|croissant|state|schema)(\..*)?", re.IGNORECASE
)


def read_file(source: Source, options: ReadOptions | None = None) -> Contents:
    """Reads a file, a folder or a program's records."""
    options, folder = options or ReadOptions(), source.content
    if not source.is_file:
        options.refuse(["encoding"], "Only a file has one.")
        return parse_files([(source.name, as_json(source.content))], source.name, options)
    if not (isinstance(folder, Path) and folder.is_dir()):
        return parse_files([(source.name, bytes_of(source))], source.name, options)
    paths = files_in(folder)
    if sum(each.stat().st_size for each in paths) > MAX_FILE_MEGABYTES * 1_000_000:
        raise ReflectError(f"{folder} is larger than {MAX_FILE_MEGABYTES} MB.{SPLIT_IT}", code="too_large")
    files = ((each.relative_to(folder).as_posix(), bytes_of(Source.at(each))) for each in paths)
    return parse_files(files, source.name, options, in_folder=True)


def files_in(folder: Path) -> list[Path]:
    # ConvoKit keeps its other files beside this one, and none of them holds turns.
    if (folder / "utterances.jsonl").is_file():
        return [folder / "utterances.jsonl"]
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in DATA_SUFFIXES
        and path.is_file()
        and not any(map(NOT_DATA.fullmatch, path.relative_to(folder).parts))
    ]


def as_json(records: Iterable[Mapping[str, Any]]) -> bytes:
    """Writes a program's records as JSON, so that they go by the same rules as a file's."""

    def plain(value: Any) -> Any:
        return value.tolist()  # pandas hands out numpy's arrays and numbers.

    try:
        content = json.dumps([records] if isinstance(records, Mapping) else list(records), default=plain)
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise ReflectError("Give a path, or a list of dicts that hold texts, numbers and lists.") from error
    return content.encode()


class BadFile(ReflectError):
    """Keeps the names of the file's fields, from which a page can offer menus."""

    def __init__(self, refusal: ReflectError, fields: list[str]) -> None:
        super().__init__(refusal, *refusal.remedies, code=refusal.code)
        self.fields = fields


def parse_files(
    files: Iterable[tuple[str, bytes]], name: str, options: ReadOptions, *, in_folder: bool = False
) -> Contents:
    contents, problems, is_unreadable = Contents(options=options), Problems(), False
    for file_name, content in files:
        path, prefix = Path(file_name), f"{file_name}, " if in_folder else ""
        file_id = path.with_suffix("").as_posix() if in_folder else path.stem
        try:
            for place, add in steps(contents, content, path.suffix.lower(), options, file_id, prefix):
                try:
                    add()
                except BadRecord as problem:
                    problems.add(problem, f"{place}: ")
        except ReflectError as problem:
            problems.add(problem, prefix)
            is_unreadable = not in_folder
    if is_unreadable or not (contents.dialogues or contents.work):
        raise BadFile((problems or Problems("it holds no dialogues")).refusal(name), contents.fields)
    if problems and not options.skip_invalid:
        remedy = Remedy("To store the good records", skip_invalid=True)
        raise BadFile(problems.refusal(name, remedy), contents.fields)
    contents.skipped += problems
    return contents


def steps(
    contents: Contents, content: bytes, suffix: str, options: ReadOptions, file_id: str, prefix: str
) -> Iterator[Step]:
    try:
        records = plain_text_records(content, options, file_id) if suffix == ".txt" else None
        records = records or records_of(content, suffix, options, heads_dialogues, DIALOGUE_HEADER)
    except NoHeader as error:
        contents.fields += error.headings
        names = [each for each in error.headings if len(each) <= LONGEST_HEADING]
        remedies = text_remedies(names[-1] if names else "NAME")
        if suffix == ".txt":
            when = "If each line is a dialogue, with __eou__ between turns"
            remedies.insert(0, Remedy(when, turn_separator="__eou__"))
        raise ReflectError(f"{error}.", *remedies) from error
    placed = (replace(each, place=prefix + each.place) for each in records)
    return steps_for(contents, placed, options, file_id)


def plain_text_records(content: bytes, options: ReadOptions, file_id: str) -> Iterator[Record] | None:
    """Reads a dialogue a line, or one dialogue of labelled lines. Returns None for a table or JSON."""
    text = decoded(content, options.encoding)
    if STARTS_AS_JSON.match(text):
        return None
    numbered = enumerate(re.split(r"\r\n?|\n", text), start=1)
    lines = [(number, line) for number, line in numbered if line.strip()]
    first = lines[0][1] if lines else ""
    if options.turn_separator and options.turn_separator in first:
        return (Record(f"line {number}", {"turns": line}) for number, line in lines)
    if options.one_dialogue or (label_of(first) and "\t" not in first.partition(":")[0]):
        return iter([Record("line 1", {"id": file_id, "turns": text})])
    return None
