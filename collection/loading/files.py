"""Turns a file or a folder into dialogues and work, or into a list of what is wrong with it.

It is one pipeline: `archives` finds the files, `containers` and `formats` read the records, `mapping` and
`layouts` pick their fields, `records` checks each dialogue, and `accounting` checks it against its source.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from collection.lib.errors import ReflectError, Remedy
from collection.lib.sources import Source
from collection.lib.text import first_few
from collection.loading import candidates
from collection.loading.accounting import check_turns
from collection.loading.advice import MOST_TRIED, proven
from collection.loading.archives import Package, package_of
from collection.loading.containers import (
    BINARY_SUFFIXES,
    STARTS_AS_JSON,
    Problems,
    Record,
    records_of,
)
from collection.loading.cut_records import complete_cuts
from collection.loading.formats import text_in_named_format
from collection.loading.formats.transcripts import plain_text_records
from collection.loading.mapping import steps_for
from collection.loading.options import ReadOptions
from collection.loading.reading import Reading
from collection.loading.records import MAX_TURNS, BadRecord, DialogueRecord
from collection.loading.speaker_labels import label_of
from collection.loading.stamped_lines import are_stamped
from collection.loading.store import SHOWN_IN_PREVIEW
from collection.loading.tables import DIALOGUE_HEADER, NoHeader, check_named, heads_dialogues
from collection.loading.text_files import Text
from collection.loading.work_records import Contents

PLAIN_SUFFIXES = {".txt", ".log"}
RECORDS_IN_A_TRIAL = MAX_TURNS + 100  # Enough to show that one dialogue would be too long.
BYTES_IN_ALL_TRIALS = 300_000_000
LAST_RESORTS = {"one_dialogue", "set_aside"}  # They overrule what the file says, so they come last.
# These ask what only the file's owner knows, or were tried where they arose.
NOT_TO_TRY = {"stage", "encoding"}


class BadFile(ReflectError):
    """Has what a page needs to offer a way on: the file's fields and, if few rows are bad, good ones."""

    def __init__(self, refusal: ReflectError, fields: list[str], good: list[DialogueRecord]) -> None:
        super().__init__(refusal, *refusal.remedies, code=refusal.code)
        self.fields, self.good = fields, good


@dataclass
class Parsed:
    contents: Contents
    problems: Problems = field(default_factory=Problems)
    is_unreadable: bool = False

    @property
    def good(self) -> int:
        return 0 if self.is_unreadable else max(len(self.contents.dialogues), len(self.contents.work))


def read_file(source: Source, options: ReadOptions | None = None) -> Contents:
    """Reads a file, a folder, an archive or a program's records."""
    options = options or ReadOptions()
    if not source.is_file:
        options.refuse(["encoding"], "Only a file has one.")
    package = package_of(source) if source.is_file else Package({source.name: as_json(source.content)})
    parsed = parse(package, options)
    contents, problems = parsed.contents, parsed.problems
    if parsed.good and (options.skip_invalid or not problems):
        contents.skipped += problems
        complete_cuts(contents)
        return contents
    if not problems:
        unread = package.unread and f" (not read: {', '.join(first_few(package.unread, 5))})"
        problems.append(f"it holds no dialogues{unread or ''}")
    refusal = problems.refusal(source.name)
    refusal.remedies = tuple(advice_on(parsed, package, options))
    are_rows_bad = parsed.good >= len(problems) and len(refusal.remedies) == 1
    raise BadFile(refusal, contents.fields, contents.dialogues.first(SHOWN_IN_PREVIEW * are_rows_bad))


def as_json(records: Iterable[Mapping[str, Any]]) -> bytes:
    """Writes a program's records as JSON, so that they go by the same rules as a file's."""

    def plain(value: Any) -> Any:
        return value.tolist()  # pandas hands out numpy's arrays and numbers.

    try:
        content = json.dumps([records] if isinstance(records, Mapping) else list(records), default=plain)
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise ReflectError("Give a path, or a list of dicts that hold texts, numbers and lists.") from error
    return content.encode()


def advice_on(parsed: Parsed, package: Package, options: ReadOptions) -> Iterator[Remedy]:
    remedies = list(parsed.problems.remedies.values())
    is_asked = [each for each in remedies if options.stage or each.options.keys() & NOT_TO_TRY]
    if is_asked:
        yield from is_asked
    elif remedies:
        most = min(MOST_TRIED, max(4, BYTES_IN_ALL_TRIALS // max(1, package.size)))
        working = proven(remedies, options, partial(attempt, package, parsed), most)
        yield from sorted(working, key=lambda each: len(each.options.keys() & LAST_RESORTS))
    if parsed.good:
        yield Remedy("To store the good records", skip_invalid=True)


def attempt(package: Package, before: Parsed, options: ReadOptions) -> None:
    """Raises unless these options leave fewer bad records than there were, and than there are good ones."""
    after = parse(package, options, None if before.good else RECORDS_IN_A_TRIAL)
    limit = min(after.good, len(before.problems)) if before.good else after.good
    if not after.good or len(after.problems) >= limit:
        raise after.problems.refusal("the file")


def parse(package: Package, options: ReadOptions, most_records: int | None = None) -> Parsed:
    parsed, reading = Parsed(Contents(options=options)), Reading(options)
    contents = parsed.contents
    for name, content in package.files.items():
        path, prefix = Path(name), f"{name}, " if package.is_folder else ""
        reading.file_id = path.with_suffix("").as_posix() if package.is_folder else path.stem
        reading.is_ordered, reading.counters = False, ()
        try:
            records = islice(records_in(content, path.suffix.lower(), reading), most_records)
            placed = (replace(each, place=prefix + each.place) for each in records) if prefix else records
            for place, add in steps_for(contents, placed, reading):
                try:
                    add()
                except BadRecord as problem:
                    parsed.problems.add(problem, f"{place}: ")
        except (ReflectError, BadRecord) as problem:
            parsed.problems.add(problem, prefix)
            parsed.is_unreadable = not package.is_folder or getattr(problem, "code", "") == "too_large"
        if parsed.is_unreadable or (most_records and parsed.good + len(parsed.problems) >= most_records):
            break
    if parsed.good and not contents.work:
        try:
            check_named(reading.fields, options)
            check_turns(contents.dialogues.first(candidates.RECORDS_LOOKED_AT), reading)
        except ReflectError as problem:
            parsed = Parsed(contents, is_unreadable=True)
            parsed.problems.add(problem)
    for name in package.unread:
        reading.remarks.left_out(f"the file {name}")
    contents.fields, contents.remarks = list(reading.fields), list(reading.remarks.notes())
    return parsed


def records_in(content: bytes, suffix: str, reading: Reading) -> Iterator[Record]:
    text = None if suffix in BINARY_SUFFIXES else Text(content, reading.options.encoding)
    if text and text.opening and not STARTS_AS_JSON.match(text.opening):
        records = text_in_named_format(text, reading)
        if records is None and suffix in PLAIN_SUFFIXES:
            records = plain_text_records(text.whole(), reading)
        if records:
            return records
    try:
        return records_of(content, suffix, reading, heads_dialogues, DIALOGUE_HEADER)
    except NoHeader as error:
        lines = text.opening.strip().splitlines() if text and suffix in PLAIN_SUFFIXES else []
        is_prose = 3 * sum(bool(label_of(line)) and "\t" not in line for line in lines) >= len(lines)
        if lines and (is_prose or len(error.columns) < 2 or candidates.separator_in(lines[0]).strip()):
            problem = "it has neither a header, nor a name at the start of its first line."
            raise ReflectError(problem, *plain_text_remedies(lines)) from error
        reading.fields |= dict.fromkeys(error.headings)
        raise ReflectError(f"{error}.", *candidates.text_remedies(error.columns)) from error


def plain_text_remedies(lines: list[str]) -> Iterator[Remedy]:
    if separator := candidates.separator_in(lines[0]):
        yield Remedy("If each line is a dialogue", turn_separator=separator)
    elif are_stamped(lines):
        yield Remedy("If it is a chat below a title", format="chat")
    else:
        if "" in lines:
            yield Remedy("If blank lines stand between dialogues", format="blocks")
        yield Remedy("If each line is a turn of one dialogue", one_dialogue=True)
