"""Lays out the dialogues of a file that has a turn in each row."""

import re
from collections.abc import Iterator

from collection.lib.errors import ReflectError, Remedy
from collection.loading import candidates
from collection.loading import usual_names as usual
from collection.loading.containers import Record
from collection.loading.json_files import as_dict, is_list_of_objects
from collection.loading.layouts import MISSING
from collection.loading.options import field_name, mapping_remedy
from collection.loading.reading import Reading
from collection.loading.record_lists import Paged, Spooled
from collection.loading.records import (
    STORED_FIELDS,
    BadRecord,
    Fields,
    check_field_count,
)
from collection.loading.speaker_labels import label_of, name_of, with_labels_off
from collection.loading.turn_groups import Group
from collection.loading.turn_order import number_in, rows_in_order
from collection.loading.usual_names import first_of

ROUNDED_ID = re.compile(r"\d([.,]\d+)?e\+\d\d", re.IGNORECASE)
SHARED_BY_ROWS = {"context", "base_turn", "score"}
COUNTED_FROM = "turns_counted_from"  # In the metadata, since a file of labels may count in the same way.


def check_lists(rows: Paged[Record], headings: dict[str, str], reading: Reading) -> None:
    """Refuses a text as one turn where its messages are listed beside it, as speech recognisers do."""
    if first_of(usual.SPEAKER, headings) or reading.options.maps("text") or not rows:
        return
    for name, value in next(iter(rows)).fields.items():
        first, heading = as_dict(value[0]) if is_list_of_objects(value) else {}, headings.get(name, name)
        is_free = name not in usual.TEXT and field_name(heading) not in reading.options.aside
        if is_free and first_of(usual.TEXT, first) and (len(rows) == 1 or first_of(usual.SPEAKER, first)):
            raise ReflectError(
                f"both `{headings[first_of(usual.TEXT, headings)]}` and `{heading}` may hold its turns",
                mapping_remedy(f"If {heading} holds a whole dialogue", turns=heading),
                Remedy("If each record is one turn", set_aside=[heading]),
            )


def check_speakers(groups: Spooled[Group], headings: dict[str, str], reading: Reading) -> None:
    """Refuses to let two people take turns where a column seems to say who speaks."""
    text = first_of(usual.TEXT, headings)
    if first_of(usual.SPEAKER, headings) or all(label_of(rows[0].fields.get(text)) for _, rows in groups):
        return
    if reply := first_of(usual.REPLIES, headings):
        pair = {"turn_1": headings[text], "turn_2": headings[reply]}
        if any(candidates.wordiness([row.fields.get(reply) for row in rows])[0] for _, rows in groups):
            raise ReflectError(
                f"`{headings[reply]}` may hold turns too",
                Remedy(f"If it answers {headings[text]}", format="exchanges", columns=pair),
                Remedy("If it doesn't", set_aside=[headings[reply]]),
            )
    dialogues = [
        candidates.columns_of([each.fields for each in rows], headings, reading.options)
        for _, rows in groups.first(candidates.RECORDS_LOOKED_AT)
        if rows[1:]
    ]
    named = next(filter(None, map(candidates.speaker_columns, dialogues)), [])
    if likely := named or candidates.two_sided_columns(dialogues):
        raise ReflectError(
            f"no field is called speaker. Its fields are: {', '.join(headings.values())}.",
            *candidates.speaker_remedies(likely),
            Remedy("If two people take turns", set_aside=likely),
        )


def from_turn_rows(
    dialogue_id: str, rows: list[Record], headings: dict[str, str], id_name: str, reading: Reading
) -> Fields:
    if ROUNDED_ID.fullmatch(dialogue_id):
        raise BadRecord(
            "a spreadsheet has rounded the ids, so dialogues can't be told apart; "
            "take the original file, and import that column as text"
        )
    names = dict.fromkeys(name for row in rows for name in row.fields)
    check_field_count(len(names) * len(rows))
    who, text = first_of(usual.SPEAKER, names), first_of(usual.TEXT, names)
    rows, turn = rows_in_order(rows, headings, who, text, reading)
    for name in filter(None, (text, who)):
        if blank := [row.place for row in rows if row.fields.get(name) in (None, "")]:
            raise BadRecord(f"`{'text' if name == text else 'speaker'}` is blank in {', '.join(blank[:10])}")
    fields: Fields = {"id": dialogue_id, "turns": [row.fields.get(text) for row in rows]}
    if turn and number_in(rows[0].fields.get(turn)) == 0:
        fields[COUNTED_FROM] = 0
    if who:
        fields["speakers"] = [name_of(row.fields[who]) for row in rows]
    for name in (name for name in names if name not in {who, text, turn, id_name or None}):
        fields |= other_field(name, [row.fields.get(name) for row in rows], headings)
    return with_labels_off(fields, reading)


def other_field(name: str, values: list[object], headings: dict[str, str]) -> Iterator[tuple[str, object]]:
    """A value that all rows share is the dialogue's. Values that differ become a list."""
    given = [value for value in values if value not in (None, *MISSING)]
    is_shared = all(value == given[0] for value in given)
    if name in SHARED_BY_ROWS and is_shared:
        yield name, next(iter(given), None)
    elif name in {"context", "base_turn"}:
        aside = Remedy("If it is about single turns", set_aside=[headings[name]])
        raise BadRecord(f"`{name}` differs between the dialogue's rows", aside)
    elif given:
        key = (
            "row_id" if name == "id" else f"turn {name}" if name in {*STORED_FIELDS, "dialogue_id"} else name
        )
        yield key, given[0] if is_shared and len(given) == len(values) else values
