"""Decides what a file's records are: dialogues, turns or finished work. It never guesses between two."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice

from collection.lib.errors import Note, ReflectError, Remedy
from collection.loading import candidates, layouts, turn_groups, turn_rows
from collection.loading import usual_names as usual
from collection.loading.accounting import account_for
from collection.loading.batch_results import add_batch_result
from collection.loading.containers import Record, as_in_file, headings_of, looked_at
from collection.loading.dialogue_checks import check_dialogues, turns_in
from collection.loading.finished import add_finished_record, is_finished_record
from collection.loading.formats import in_named_format
from collection.loading.json_files import as_dict, is_list_of_objects, is_object
from collection.loading.nesting import unnested
from collection.loading.options import ReadOptions
from collection.loading.reading import Reading
from collection.loading.record_lists import Paged
from collection.loading.records import (
    MAX_TURNS,
    STORED_FIELDS,
    BadRecord,
    DialogueRecord,
    Fields,
    dialogue_record,
    parse_id,
    place_with_id,
)
from collection.loading.speaker_labels import label_of
from collection.loading.tables import BATCH_RESULT_COLUMNS
from collection.loading.turn_order import counters_in
from collection.loading.usual_names import first_of
from collection.loading.work_records import Contents
from collection.models.dialogues import UNNAMED_SPEAKER

# Where a record stands, and the step that adds it to the contents.
Step = tuple[str, Callable[[], None]]
OWN_FIELDS = {*STORED_FIELDS, "id", "dialogue_id", "cut_of", "simulated"}
TURNS_SAMPLED = 2 * MAX_TURNS  # So that a file of one dialogue is looked at whole.


def fail(problem: BadRecord) -> None:
    raise problem


def step(record: Record, add: Callable[[], None]) -> Step:
    return record.place, partial(fail, BadRecord(record.problem, *record.remedies)) if record.problem else add


def steps_for(contents: Contents, records: Iterator[Record], reading: Reading) -> Iterator[Step]:
    first, records = looked_at(
        noting_fields(unnested(below_survey_header(records, reading), reading), reading)
    )
    for record in first:  # A page's menus offer the messages' names, though the list may be unmapped as yet.
        lists = filter(is_list_of_objects, record.fields.values())
        reading.fields |= dict.fromkeys(name for each in lists for name in as_dict(each[0]))
    if holds_work(headings_of(first), reading.options, contents):
        return (step(each, partial(add_work, contents, each, reading)) for each in records)
    if are_turns(first, reading.options):
        every = Paged(records)
        first, records = list(telling_turns(every)), iter(every)
    first, records = looked_at(in_named_format(first, records, reading))
    if are_turns(first, reading.options):
        return turn_steps(contents, Paged(records), reading)
    check_dialogues(first, reading.options)
    reading.is_labelled = begin_with_names(first)
    return dialogue_steps(contents, records, reading, names_speakers="speaker" in headings_of(first))


def telling_turns(records: Iterable[Record]) -> Iterator[Record]:
    """Samples turns to tell their format by. A late one may be the first to name a parent."""
    seen: set[tuple[str, type, bool]] = set()
    for number, record in enumerate(each for each in records if not each.problem):
        kinds = {
            (name, type(value), not value or (isinstance(value, str) and value in layouts.MISSING))
            for name, value in record.fields.items()
        }
        if number < TURNS_SAMPLED or not kinds <= seen:
            seen |= kinds
            yield record


def below_survey_header(records: Iterator[Record], reading: Reading) -> Iterator[Record]:
    """Qualtrics has two more header rows, of which the second is unmistakable."""
    first = list(islice(records, 2))
    if first[1:] and first[1].is_row and any('"ImportId"' in cell for cell in first[1].fields.values()):
        reading.remarks.left_out("the survey tool's two more header rows")
        return records
    return chain(first, records)


def noting_fields(records: Iterator[Record], reading: Reading) -> Iterator[Record]:
    for record in records:
        reading.fields |= dict.fromkeys(filter(None, record.headings.values()))
        yield record


def are_turns(records: list[Record], options: ReadOptions) -> bool:
    """Whether each record is one turn. Beside a text, a single line under `turns` is a number or a name."""
    headings = headings_of(records)
    if not first_of(usual.TEXT, headings) or any(map(layouts.TURN_COLUMN.fullmatch, headings)):
        return False
    if any(map(options.maps, ["prompt", *usual.TURNS])):
        return False
    others = (each for each in map(turns_in, records) if each is not None)
    return all(
        isinstance(each, str) and "\n" not in each and not (candidates.holds_turns(each) or label_of(each))
        for each in others
    )


def begin_with_names(records: list[Record]) -> bool:
    """A list of one labelled turn is evidence only beside a longer one."""
    values = list(map(turns_in, records))
    lists = [each for each in values if isinstance(each, list) and each]
    if lists and not any(each[1:] and label_of(each[1]) for each in lists):
        return False
    firsts = (each[0] if isinstance(each, list) and each else each for each in values)
    return all(map(label_of, firsts))


def holds_work(headings: dict[str, str], options: ReadOptions, contents: Contents) -> bool:
    remedies = tuple(Remedy(f"If it is Stage {stage}'s work", stage=stage) for stage in (1, 2))
    if options.stage is None and headings.keys() >= BATCH_RESULT_COLUMNS:
        raise ReflectError("it holds MTurk results; say which stage they are", *remedies)
    if options.stage is None and "answer_1" in headings:
        contents.advice.append(Note("`answer_1` is kept as metadata.", "may_be_work", remedies[:1]))
    return options.stage is not None and not is_finished_record(headings)


def add_work(contents: Contents, record: Record, reading: Reading) -> None:
    fields = record.fields
    cells = fields if record.is_row else {name: as_cell(value) for name, value in fields.items()}
    add_batch_result(contents, record.place, cells, reading)


def as_cell(value: object) -> str:
    return "" if value is None else json.dumps(value) if isinstance(value, list) else str(value)


def dialogue_steps(
    contents: Contents, records: Iterable[Record], reading: Reading, *, names_speakers: bool
) -> Iterator[Step]:
    def add(record: Record) -> None:
        if record.is_row:
            record.fields = layouts.values_in(record.fields)
        fields = layouts.from_record(record.fields, reading, one_line_is_a_turn=record.is_row)
        added = add_dialogue(contents, record, fields, names_speakers=names_speakers)
        account_for(as_in_file(record), added, reading)

    for record in records:
        fields = record.fields
        try:
            record_id = parse_id(fields.get(first_of(["dialogue_id", "id"], fields)))
            record.place = place_with_id(record.place, record_id)
        except BadRecord as problem:
            record.problem = record.problem or str(problem)
        if is_finished_record(fields) and not record.is_row:
            fields["id"] = fields.get("dialogue_id", fields.get("id"))
            yield step(record, partial(add_finished_record, contents, record.place, fields))
        else:
            yield step(record, partial(add, record))


def turn_steps(contents: Contents, records: Paged[Record], reading: Reading) -> Iterator[Step]:
    def add(record: Record, dialogue_id: str, rows: list[Record]) -> None:
        fields = turn_rows.from_turn_rows(dialogue_id, rows, headings, id_name, reading)
        added = add_dialogue(contents, record, fields, names_speakers=False)
        account_for(list(map(as_in_file, rows)), added, reading)

    has_bad_rows = any(each.problem for each in records)
    sound = Paged(each for each in records if not each.problem) if has_bad_rows else records
    headings, is_one = headings_of(sound), reading.options.one_dialogue
    id_name = "" if is_one else first_of(usual.IDS_IN_A_TURN_ROW, headings)
    turn_rows.check_lists(sound, headings, reading)
    if not is_one:
        turn_groups.check_ids(sound, headings, id_name, reading)
    groups = turn_groups.dialogue_groups(records, id_name, reading)
    turn_rows.check_speakers(groups, headings, reading)
    reading.counters = counters_in((rows for _, rows in groups), headings)
    named = headings | {"row_id": "id"}
    for dialogue_id, rows in groups:
        # A dialogue that has lost a row would have a turn missing, so it goes with that row.
        if bad := [each for each in rows if each.problem]:
            yield from (step(each, lambda: None) for each in bad)
            continue
        record = Record(place_with_id(rows[0].place, dialogue_id), headings=named)
        if id_name and not dialogue_id:
            record.problem = "`id` is missing; with one turn a row, it tells the dialogues apart"
        yield step(record, partial(add, record, dialogue_id, rows))


def add_dialogue(
    contents: Contents, record: Record, fields: Fields, *, names_speakers: bool
) -> DialogueRecord:
    """Adds one dialogue. Two people take turns in it only if no record of its file names a speaker."""
    is_unnamed = not (names_speakers or fields.get("speakers") or fields.get("speaker"))
    if is_unnamed:
        fields["speaker"] = UNNAMED_SPEAKER
    stored = fields.get("metadata")
    metadata = as_dict(stored) if is_object(stored) else {"metadata": stored} if stored else {}
    others = {
        record.headings.get(name, name): value for name, value in fields.items() if name not in OWN_FIELDS
    }
    others.pop("", None)  # This is the index that pandas writes.
    contents.dialogues.append(
        added := dialogue_record(record.place, fields | {"metadata": metadata | others})
    )
    contents.metadata_names |= dict.fromkeys(others)
    contents.unnamed += is_unnamed
    return added
