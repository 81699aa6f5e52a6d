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

from collection.lib.errors import ReflectError
from collection.loading.containers import (
    STARTS_AS_JSON,
    TABLE_SUFFIXES,
    Record,
    bytes_of,
    check_size,
    decoded,
    records_of,
    refusal,
)
from collection.loading.mapping import Step, steps_for, text_advice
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


def read_file(path: Path, options: ReadOptions | None = None) -> Contents:
    options = options or ReadOptions()
    if not path.is_dir():
        return parse_file(bytes_of(path), str(path), options)
    paths = files_in(path)
    check_size(sum(each.stat().st_size for each in paths), str(path))
    files = ((each.relative_to(path).as_posix(), bytes_of(each)) for each in paths)
    return parse_files(files, str(path), Contents(options=options), in_folder=True)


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


def read_records(records: Iterable[Mapping[str, Any]], options: ReadOptions) -> Contents:
    """Records from a program go by the same rules as those of a JSON file."""

    def plain(value: Any) -> Any:
        return value.tolist()  # These are numpy's arrays and numbers, which pandas hands out.

    try:
        content = json.dumps([records] if isinstance(records, Mapping) else list(records), default=plain)
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise ReflectError("Give a path, or a list of dicts that hold texts, numbers and lists.") from error
    return parse_file(content.encode(), "the records", replace(options, encoding="utf-8"))


def parse_file(content: bytes, name: str, options: ReadOptions) -> Contents:
    return parse_files([(name, content)], name, Contents(options=options))


def parse_files(
    files: Iterable[tuple[str, bytes]], name: str, contents: Contents, *, in_folder: bool = False
) -> Contents:
    """Fills the contents. After a refusal, they still have the names of the file's fields."""
    options, faults = contents.options, list[str]()
    for file_name, content in files:
        path, prefix = Path(file_name), f"{file_name}, " if in_folder else ""
        file_id = path.with_suffix("").as_posix() if in_folder else path.stem
        try:
            for place, add in steps(contents, content, path.suffix.lower(), options, file_id, prefix):
                try:
                    add()
                except BadRecord as problem:
                    contents.skipped.append(f"{place}: {problem}")
        except ReflectError as problem:
            (contents.skipped if in_folder else faults).append(f"{prefix}{problem}")
    is_empty = not (contents.dialogues or contents.work)
    if faults or is_empty or (contents.skipped and not options.skip_invalid):
        error = refusal(name, contents.skipped + faults or ["it holds no dialogues"])
        advice = (
            ""
            if faults or is_empty
            else f"\nTo store the good records, load it with {options.advice('skip_invalid')}."
        )
        raise ReflectError(f"{error}{advice}")
    return contents


def steps(
    contents: Contents, content: bytes, suffix: str, options: ReadOptions, file_id: str = "", prefix: str = ""
) -> Iterator[Step]:
    try:
        records = plain_text_records(content, options, file_id) if suffix == ".txt" else None
        records = records or records_of(content, suffix, options, heads_dialogues, DIALOGUE_HEADER)
    except NoHeader as error:
        contents.fields += error.headings
        names = [each for each in error.headings if len(each) <= LONGEST_HEADING]
        advice = text_advice(names[-1] if names else "NAME", options)
        if suffix == ".txt":
            advice = (
                "If each line is a dialogue, name its separator, as with "
                f"{options.advice('turn_separator', '__eou__')}. {advice}"
            )
        raise ReflectError(f"{error}. {advice}") from error
    return steps_for(
        contents, (replace(each, place=prefix + each.place) for each in records), options, file_id
    )


def plain_text_records(content: bytes, options: ReadOptions, file_id: str) -> Iterator[Record] | None:
    """A dialogue a line, or one dialogue of labelled lines. Any other text is a table or JSON."""
    text = decoded(content, options.encoding, options)
    if STARTS_AS_JSON.match(text):
        return None
    lines = [
        (number, line) for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1) if line.strip()
    ]
    if lines and options.turn_separator and options.turn_separator in lines[0][1]:
        return (Record(f"line {number}", {"turns": line}) for number, line in lines)
    if options.one_dialogue or (
        lines and label_of(lines[0][1]) and "\t" not in lines[0][1].partition(":")[0]
    ):
        return iter([Record("line 1", {"id": file_id, "turns": text})])
    return None
