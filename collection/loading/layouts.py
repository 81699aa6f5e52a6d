"""The second step: from the fields of a record, or of several rows, to those of one dialogue.

Each function takes out the fields that it uses. What is left under other names is the dialogue's metadata.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from collection.loading import usual_names as usual
from collection.loading.cells import list_in
from collection.loading.json_files import JsonObject
from collection.loading.options import ReadOptions, mapping_remedy
from collection.loading.records import MAX_TURNS, BadRecord, Fields, named_pairs, number_as_text, parse_number
from collection.loading.speaker_labels import Said, lines_of, said_in
from collection.loading.usual_names import first_of
from collection.models.dialogues import RESPONDER, same_name

TURN_COLUMN = re.compile(r"turn_(\d+)")
ROUNDED_ID = re.compile(r"\d([.,]\d+)?e\+\d\d", re.IGNORECASE)
MISSING = {"", "NA"}  # R writes an empty cell as NA.
PROMPTER = "user"


def from_cells(row: dict[str, str], options: ReadOptions) -> Fields:
    """Lays out a table's row that holds a whole dialogue."""
    fields: Fields = {
        name: cell for name, cell in row.items() if cell not in MISSING or name in {"id", "speaker"}
    }
    for name in fields.keys() & {*usual.TURNS, "speakers"}:
        fields[name] = list_in(fields[name]) or fields[name]
    if fields.get("speaker") == "NA":
        fields["speaker"] = ""
    return from_record(fields, options, one_line_is_a_turn=True)


def from_record(fields: Fields, options: ReadOptions, *, one_line_is_a_turn: bool = False) -> Fields:
    """Lays out a record that holds a whole dialogue."""
    fields = dict(fields)
    fields["id"] = fields.pop(first_of(["dialogue_id", "id", *usual.DIALOGUE_IDS], fields), None)
    name = turns_field(fields)
    if "turn_1" in fields and not isinstance(fields.get(name), list):
        # Beside numbered turns, a column called turns holds a count.
        return with_labels_off(from_turn_columns({key: fields[key] for key in fields if key != "turns"}))
    if not name:
        if prompt := first_of(usual.PROMPT, fields):
            speaker = fields.get("speaker") or PROMPTER
            fields |= {"turns": [fields.pop(prompt)], "base_turn": 1, "speaker": speaker}
        return from_turn_columns(fields)
    turns = fields.pop(name)
    if isinstance(turns, JsonObject | dict):
        turns = as_rows(dict(turns))
    if isinstance(turns, list) and any(map(is_object, turns)):
        return from_messages(fields | {"messages": turns}, options)
    if isinstance(turns, str) and options.turn_separator:
        turns = [turn for turn in turns.split(options.turn_separator) if turn.strip()]
    elif isinstance(turns, str):
        lines = lines_of(turns)
        if said := said_in(lines, str(fields.get("speaker") or "")):
            return with_names(fields, said)
        lines = [line for line in lines if line.strip()]
        return fields | {"turns": lines if len(lines) > 1 or one_line_is_a_turn else turns}
    return with_labels_off(fields | {"turns": turns})


def is_object(value: object) -> bool:
    return isinstance(value, JsonObject | dict)


def turns_field(fields: Fields) -> str:
    """Finds the field with a usual name for turns, or else the only list of messages."""
    not_numbers = {name for name, value in fields.items() if not isinstance(value, int | float)}
    if name := first_of(usual.TURNS, not_numbers):
        return name
    lists = [name for name, value in fields.items() if isinstance(value, list) and any(map(is_object, value))]
    return lists[0] if len(lists) == 1 and not first_of([*usual.TEXT, *usual.PROMPT], fields) else ""


def as_rows(columns: dict[str, Any]) -> Any:
    """Turns an object of lists, as the Hugging Face Hub keeps a list of objects, back into that list."""
    if not columns or not all(isinstance(each, list) for each in columns.values()):
        return columns
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=False)]


def from_turn_columns(fields: Fields) -> Fields:
    named = {found[1]: cell for name, cell in fields.items() if (found := TURN_COLUMN.fullmatch(name))}
    if any(len(digits) > 9 for digits in named):
        raise BadRecord("a field `turn_…` has a number that is too large for a turn")
    numbered = {int(digits): cell for digits, cell in named.items()}
    filled = [number for number, cell in numbered.items() if cell is not None and cell != ""]
    if "turns" in fields or not filled:
        return fields
    # A blank between turns stays in the list, to be refused: dropping it would swap the speakers.
    numbers = range(min(1, *filled), min(max(filled), MAX_TURNS + 1) + 1)
    others = {name: value for name, value in fields.items() if not TURN_COLUMN.fullmatch(name)}
    return others | {"turns": [numbered.get(number) for number in numbers]}


def with_labels_off(fields: Fields) -> Fields:
    turns = fields.get("turns")
    if fields.get("speakers") is not None or not isinstance(turns, list):
        return fields
    said = said_in(turns, str(fields.get("speaker") or ""))
    # In a list, a label on the odd turn or two is part of what is said.
    return with_names(fields, said) if said and 2 * len(said) > len(turns) else fields


def with_names(fields: Fields, said: Said) -> Fields:
    """Adds the turns and names. A `speaker` not among them renames the first, and a lone other is Friend."""
    names, speaker = [number_as_text(name) for name, _ in said], fields.get("speaker")
    people = list(dict.fromkeys(map(str, names)))
    if isinstance(speaker, str) and speaker.strip() and not any(same_name(speaker, name) for name in people):
        renamed = dict(zip(people, [speaker, RESPONDER] if len(people) == 2 else [speaker], strict=False))
        names = [renamed.get(str(name), name) for name in names]
    return fields | {"turns": [text for _, text in said], "speakers": names}


def from_messages(fields: Fields, options: ReadOptions) -> Fields:
    """Lays out a list of messages. A system message is the context, unless the record has one."""
    fields, messages = dict(fields), []
    listed = fields.pop("messages")
    if not (isinstance(listed, list) and all(map(is_object, listed))):
        raise BadRecord("`messages` must be a list of objects, each with a text")
    headings: dict[str, str] = {}
    for each in listed:
        pairs = list(named_pairs(each, options))
        headings |= {name: heading for name, heading, _ in pairs}
        messages.append({name: value for name, _, value in pairs})
    who, text = first_of(usual.SPEAKER, headings), first_of(usual.TEXT, headings)
    unknown = [headings[name] for name in headings if name != text and isinstance(messages[0].get(name), str)]
    if not text or (
        not who and "name" not in headings and (likely := likely_speaker(messages, headings, text))
    ):
        ours, theirs = ("speaker", likely) if text else ("text", unknown[-1] if unknown else "NAME")
        raise BadRecord(
            f"its messages have {', '.join(headings.values())}; say which is the {ours}",
            mapping_remedy(f"If {theirs} is the {ours}", **{ours: theirs}),
        )
    said, spoken = [], []
    for message in messages:
        role, content = message.pop(who, None), text_of(message.pop(text, None))
        if str(role).strip().casefold() in {"system", "developer"}:
            fields["system_message" if fields.get("context") else "context"] = content
        else:
            name = message.pop("name", None)
            said.append((name or role, content))
            spoken.append(message)
            if len(said) == 1 and who == "role" and not name and isinstance(role, str):
                # Stored studies know such a dialogue by its first role with a capital.
                fields["speaker"] = fields.get("speaker") or role.strip().capitalize()
    for name in dict.fromkeys(name for message in spoken for name in message):
        is_taken = name in fields or name in usual.ALL
        fields[f"turn {headings[name]}" if is_taken else headings[name]] = [each.get(name) for each in spoken]
    if who or "name" in headings:
        return with_names(fields, said)
    return fields | {"turns": [each for _, each in said]}


def likely_speaker(messages: list[Fields], headings: dict[str, str], text: str) -> str:
    """Finds a field that may name the speakers. Letting two people alternate instead could swap them."""
    for name in headings.keys() - {text}:
        values = [each.get(name) for each in messages]
        if all(isinstance(value, str) and 0 < len(value) <= 40 for value in values):
            return headings[name]
    return ""


def text_of(content: Any) -> Any:
    """Returns a message's text, which can come as a list of parts."""
    if isinstance(content, list) and all(map(is_object, content)):
        return "\n".join(str(dict(part).get("text") or "") for part in content)
    return content


def dialogue_groups(rows: Iterable[tuple[str, Fields]]) -> Iterator[tuple[str, list[Fields]]]:
    """Groups rows of one turn by dialogue. A blank id, as under a merged cell, continues the one above."""
    groups: dict[str, tuple[str, list[Fields]]] = {}
    current = ""
    for place, row in rows:
        name = first_of(usual.IDS_IN_A_TURN_ROW, row)
        current = current if row.get(name) in (None, "") else str(number_as_text(row[name]))
        own = {"row_id" if key == "id" else key: value for key, value in row.items() if key != name}
        groups.setdefault(current, (place, []))[1].append(own | {"id": current, "place": place})
    yield from groups.values()


def from_turn_rows(rows: list[Fields]) -> Fields:
    if ROUNDED_ID.fullmatch(rows[0]["id"]):
        raise BadRecord(
            "a spreadsheet has rounded the ids, so dialogues can't be told apart; "
            "take the original file, and import that column as text"
        )
    names = dict.fromkeys(name for row in rows for name in row)
    who, text, turn = (first_of(each, names) for each in (usual.SPEAKER, usual.TEXT, usual.TURN_NUMBER))
    rows = in_turn_order(rows, turn, who, text)
    for name in filter(None, (text, who)):
        if blank := [row.get("place", "a row") for row in rows if row.get(name) in (None, "")]:
            raise BadRecord(f"`{'text' if name == text else 'speaker'}` is blank in {', '.join(blank[:10])}")
    fields: Fields = {"turns": [row.get(text) for row in rows]}
    if who:
        fields["speakers"] = [row[who] for row in rows]
    for name in (name for name in names if name not in {who, text, turn, "place"}):
        values = [row.get(name) for row in rows]
        given = [value for value in values if name == "id" or value not in (None, *MISSING)]
        is_shared = all(value == given[0] for value in given)
        if name in {"id", "context", "base_turn", "score"}:
            if not is_shared and name != "score":
                raise BadRecord(f"`{name}` differs between the dialogue's rows")
            fields |= {name: next(iter(given), None)} if is_shared else {"turn score": values}
        elif given:
            fields[name] = given[0] if is_shared and len(given) == len(values) else values
    return fields if who else with_labels_off(fields)


def in_turn_order(rows: list[Fields], turn: str, who: str, text: str) -> list[Fields]:
    """Sorts the rows by turn. A turn in several rows, as with a row for each annotator, is taken once."""
    if all(row.get(turn) in (None, "") for row in rows):
        return rows
    numbered: dict[float | None, Fields] = {}
    with suppress(*([] if turn == "turn" else [BadRecord])):  # Under another name, it may be no number.
        for row in rows:
            first = numbered.setdefault(parse_number("turn", row.get(turn)), row)
            if None in numbered or (first.get(who), first.get(text)) != (row.get(who), row.get(text)):
                raise BadRecord("`turn` must give each of a dialogue's turns a number of its own")
        return [numbered[number] for number in sorted(numbered, key=lambda number: number or 0)]
    return rows
