"""Decides what a file's records are: dialogues, turns or finished work. It never guesses between two."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, groupby, islice
from typing import Any

from collection.lib.errors import Note, ReflectError, Remedy
from collection.loading import layouts
from collection.loading import usual_names as usual
from collection.loading.batch_results import add_batch_result
from collection.loading.containers import Record
from collection.loading.finished import add_finished_record, is_finished_record
from collection.loading.options import ReadOptions, mapping_remedy
from collection.loading.records import (
    STORED_FIELDS,
    BadRecord,
    Fields,
    dialogue_record,
    parse_id,
    place_with_id,
)
from collection.loading.tables import BATCH_RESULT_COLUMNS
from collection.loading.usual_names import first_of
from collection.loading.work_records import Contents
from collection.models.dialogues import UNNAMED_SPEAKER

# Where a record stands, and the step that adds it to the contents.
Step = tuple[str, Callable[[], None]]
RECORDS_LOOKED_AT = 100
OWN_FIELDS = {*STORED_FIELDS, "id", "dialogue_id", "simulated"}


def fail(problem: BadRecord) -> None:
    raise problem


def steps_for(
    contents: Contents, records: Iterator[Record], options: ReadOptions, file_id: str
) -> Iterator[Step]:
    first = list(islice(records, RECORDS_LOOKED_AT))
    records, sound = chain(first, records), [each for each in first if not each.problem]
    headings = {name: heading for each in sound for name, heading in each.headings.items()}
    contents.fields += [each for each in field_names(sound) if each not in contents.fields]
    if first and all(isinstance(each.bare, str) for each in first):
        whole = Record(first[0].place, {"id": file_id, "turns": [each.bare for each in records]})
        return dialogue_steps(contents, [whole], options, names_speakers=False)
    if holds_work(headings, options, contents):
        return (step(each, partial(add_work, contents, each, options)) for each in records)
    has_turn_columns = any(map(layouts.TURN_COLUMN.fullmatch, headings))
    has_turns = has_turn_columns or any(layouts.turns_field(each.fields) for each in sound)
    if not has_turns and first_of(usual.TEXT, headings) and "prompt" not in options.renames.values():
        return turn_steps(contents, list(records), headings, options, file_id)
    if sound and not (has_turns or first_of(usual.PROMPT, headings)):
        place = place_with_id(sound[0].place, str(sound[0].fields.get("id") or ""))
        fields, remedies = mapping_help(sound[0])
        raise ReflectError(f"{place}: `turns` is missing. {fields}", *remedies)
    return dialogue_steps(contents, records, options, names_speakers="speaker" in headings)


def field_names(records: list[Record]) -> list[str]:
    """Lists the file's names for its fields, with those inside a list of messages."""
    lists = (value for each in records for value in each.fields.values() if isinstance(value, list) and value)
    inner = (name for value in lists if layouts.is_object(value[0]) for name in dict(value[0]))
    outer = (name for each in records for name in each.headings.values())
    return list(filter(None, dict.fromkeys([*outer, *inner])))


def mapping_help(record: Record) -> tuple[str, list[Remedy]]:
    """Names the record's fields, and the mappings for the one with the most text."""
    longest = max(record.headings, key=lambda name: len(str(record.fields[name])), default="")
    found = ", ".join(list(record.headings.values())[:30]) or "none"
    return f"Its fields are: {found}.", text_remedies(record.headings.get(longest, "NAME"))


def text_remedies(theirs: str) -> list[Remedy]:
    return [
        mapping_remedy(f"If {theirs} holds a whole dialogue", turns=theirs),
        mapping_remedy(f"If {theirs} holds one prompt", prompt=theirs),
        mapping_remedy(f"If {theirs} holds one turn", text=theirs),
    ]


def step(record: Record, add: Callable[[], None]) -> Step:
    return record.place, partial(fail, BadRecord(record.problem, *record.remedies)) if record.problem else add


def holds_work(headings: dict[str, str], options: ReadOptions, contents: Contents) -> bool:
    remedies = tuple(Remedy(f"If it is Stage {stage}'s work", stage=stage) for stage in (1, 2))
    if options.stage is None and headings.keys() >= BATCH_RESULT_COLUMNS:
        raise ReflectError("it holds MTurk results; say which stage they are", *remedies)
    if options.stage is None and "answer_1" in headings:
        contents.advice.append(Note("`answer_1` is kept as metadata.", "may_be_work", remedies[:1]))
    return options.stage is not None and not is_finished_record(headings)


def add_work(contents: Contents, record: Record, options: ReadOptions) -> None:
    fields = record.fields
    cells = fields if record.is_row else {name: as_cell(value) for name, value in fields.items()}
    add_batch_result(contents, record.place, cells, options)


def as_cell(value: object) -> str:
    return "" if value is None else json.dumps(value) if isinstance(value, list) else str(value)


def dialogue_steps(
    contents: Contents, records: Iterable[Record], options: ReadOptions, *, names_speakers: bool
) -> Iterator[Step]:
    for record in records:
        if record.problem:
            yield step(record, lambda: None)
            continue
        fields = record.fields
        try:
            record_id = parse_id(fields.get(first_of(["dialogue_id", "id"], fields)))
            record.place = place_with_id(record.place, record_id)
        except BadRecord as problem:
            record.problem, record.remedies = str(problem), problem.remedies
        if is_finished_record(fields) and not record.is_row:
            fields["id"] = fields.get("dialogue_id", fields.get("id"))
            yield step(record, partial(add_finished_record, contents, record.place, fields))
        else:
            layout = partial(layouts.from_cells if record.is_row else layouts.from_record, fields, options)
            yield step(record, partial(add_dialogue, contents, record, layout, names_speakers))


def add_dialogue(
    contents: Contents, record: Record, layout: Callable[[], Fields], names_speakers: bool
) -> None:
    """Adds one dialogue. Two people take turns in it only if no record of its file names a speaker."""
    fields = layout()
    if not (names_speakers or fields.get("speakers") or fields.get("speaker")):
        fields["speaker"] = UNNAMED_SPEAKER
        contents.unnamed += 1
    stored: Any = fields.get("metadata")
    metadata = dict(stored) if layouts.is_object(stored) else {"metadata": stored} if stored else {}
    others = {
        record.headings.get(name, name): value for name, value in fields.items() if name not in OWN_FIELDS
    }
    others.pop("", None)  # This is the index that pandas writes.
    contents.dialogues.append(dialogue_record(record.place, fields | {"metadata": metadata | others}))
    contents.metadata_names |= dict.fromkeys(others)


def turn_steps(
    contents: Contents, records: list[Record], headings: dict[str, str], options: ReadOptions, file_id: str
) -> Iterator[Step]:
    rows = [each for each in records if not each.problem]
    id_name = "" if options.one_dialogue else first_of(usual.IDS_IN_A_TURN_ROW, headings)
    if not options.one_dialogue:
        check_turn_rows(rows, headings, id_name)
    # A dialogue that has lost a row would have a turn missing, so it goes with that row.
    spoiled = {each.fields.get(id_name) for each in records if each.problem} if id_name else set()
    yield from (step(each, lambda: None) for each in records if each.problem)
    if id_name or len(rows) == len(records):
        in_one = {} if id_name else {"dialogue_id": file_id}
        named = ((each.place, each.fields | in_one) for each in rows)
        for place, group in layouts.dialogue_groups(named):
            record = Record(place_with_id(place, group[0]["id"]), headings=headings | {"row_id": "id"})
            if id_name and not group[0]["id"]:
                record.problem = "`id` is missing; with one turn a row, it tells the dialogues apart"
            if group[0]["id"] not in spoiled:
                layout = partial(layouts.from_turn_rows, group)
                yield step(record, partial(add_dialogue, contents, record, layout, False))


def check_turn_rows(rows: list[Record], headings: dict[str, str], id_name: str) -> None:
    """Refuses rows that may not be turns, or whose dialogues can't be told apart."""
    if len(rows) < 2:
        return
    one = Remedy("If the file is one dialogue", one_dialogue=True)
    are_apart = id_name and len({str(each.fields.get(id_name)) for each in rows}) == len(rows)
    if (are_apart or not id_name) and not first_of(usual.SPEAKER, headings):
        fields, remedies = mapping_help(rows[0])
        apart = mapping_remedy("To say which field tells the turns' dialogues apart", id="NAME")
        raise ReflectError(f"its rows may be dialogues, turns or prompts. {fields}", *remedies, apart, one)
    unknown = (name for name in headings if name not in usual.ALL)
    runs = (name for name in unknown if comes_in_runs([each.fields.get(name) for each in rows]))
    likely = "" if id_name and not are_apart else next(runs, "")
    if likely or (are_apart and not {"context", "base_turn"} & headings.keys()):
        raise ReflectError(
            f"no field tells its dialogues apart. Its fields are: {', '.join(headings.values())}.",
            mapping_remedy("If one does", id=headings.get(likely, "NAME")),
            one,
        )


def comes_in_runs(values: list[object]) -> bool:
    runs = Counter(value for value, _ in groupby(map(str, values)))
    return 1 < len(runs) == runs.total() <= len(values) / 2
