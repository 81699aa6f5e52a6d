"""The ways in which people lay a dialogue out. Each ends as `speaker` and a list of `turns`."""

import ast
import io
import json
import re
import tokenize
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from collection.lib.text import comparable
from collection.loading.json_files import JsonObject
from collection.loading.records import BadRecord, Fields, parse_number
from collection.models.dialogues import RESPONDER

TURN_COLUMN = re.compile(r"turn_(\d+)")
LABELLED_LINE = re.compile(r"([^:\n]{1,100}):\s+(.*)", re.DOTALL)
LINE_BREAK = re.compile(r"\n|<br\s*/?>", re.IGNORECASE)
MISSING = {"", "NA"}  # R writes an empty cell as NA.


def from_cells(row: dict[str, str]) -> Fields:
    """One dialogue a row."""
    fields: Fields = {name: cell for name, cell in row.items() if cell not in MISSING or name == "id"}
    fields["id"] = row.get("dialogue_id", row.get("id"))
    if "messages" in fields:
        return from_messages(fields | {"messages": list_in(row["messages"])})
    cell = fields.pop("turns", None) or fields.pop("dialogue", None)
    if cell and "turn_1" not in fields:  # Beside numbered turns, such a column holds a count or a name.
        turns = list_in(cell) or [line for line in map(str.strip, LINE_BREAK.split(cell)) if line]
        return without_labels(fields | {"turns": turns})
    return from_turn_columns(fields)


def from_turn_columns(fields: Fields) -> Fields:
    named = {found[1]: cell for name, cell in fields.items() if (found := TURN_COLUMN.fullmatch(name))}
    if any(len(digits) > 9 for digits in named):
        raise BadRecord("a field `turn_…` has a number that is too large for a turn")
    numbered = {int(digits): cell for digits, cell in named.items()}
    filled = [number for number, cell in numbered.items() if cell is not None and cell != ""]
    if "turns" in fields or not filled:
        return fields
    # A blank between turns stays in the list, to be refused: dropping it would swap the speakers.
    numbers = range(min(1, *filled), min(max(filled), 10_000) + 1)
    return fields | {"turns": [numbered.get(number) for number in numbers]}


def list_in(cell: str) -> list[Any] | None:
    """A list as JSON, pandas or numpy writes it into a cell."""
    if cell.startswith("[") and cell.endswith("]"):
        for parse in (json.loads, python_list):
            with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
                if isinstance(value := parse(cell), list):
                    return value
    return None


def python_list(cell: str) -> Any:
    value = ast.literal_eval(cell)
    if not (isinstance(value, list) and all(isinstance(each, str) for each in value)):
        return value
    # numpy leaves out the commas, and Python would join such strings into one.
    tokens = tokenize.generate_tokens(io.StringIO(cell).readline)
    return [ast.literal_eval(token.string) for token in tokens if token.type == tokenize.STRING]


def without_labels(fields: Fields) -> Fields:
    """Takes names such as `Sam: ` off the lines, where they are labels and not part of what is said."""
    turns, speaker = fields["turns"], comparable(fields.get("speaker") or "")
    labelled = [LABELLED_LINE.fullmatch(turn) if isinstance(turn, str) else None for turn in turns]
    said = [(found[1].strip(), found[2]) for found in labelled if found]
    names = [comparable(name) for name, _ in said]
    first = names[0] if labelled and labelled[0] else None
    if first == comparable(RESPONDER):
        raise BadRecord(f"its first turn is {RESPONDER}'s, but the speaker must begin")
    if len(said) < len(turns):
        if first == speaker:
            raise BadRecord(
                f"line {labelled.index(None) + 1} of its turns has no name; keep each turn on one line"
            )
        return fields
    if not speaker or first == speaker:
        return fields | alternating(said)
    stand_for_people = len(set(names)) < len(names) or names in (["a"], ["a", "b"])
    return fields | {"turns": alternating(said)["turns"]} if stand_for_people else fields


def from_messages(fields: Fields) -> Fields:
    """A chat log. Its system message is the context, unless the record has one."""
    messages = fields["messages"]
    if not (isinstance(messages, list) and all(isinstance(each, JsonObject | dict) for each in messages)):
        raise BadRecord("`messages` must be a list of objects with `role` and `content`")
    said: list[tuple[str, Any]] = []
    name = None
    for message in map(dict, messages):
        role, content = str(message.get("role") or "").strip().capitalize(), message.get("content")
        if isinstance(content, list) and all(isinstance(part, JsonObject | dict) for part in content):
            content = "\n".join(str(dict(part).get("text") or "") for part in content)
        if not role:
            raise BadRecord("`messages` has one without a `role`")
        if role in {"System", "Developer"}:
            fields = fields | {"context": fields.get("context") or content}
        else:
            name = name if said else message.get("name")
            said.append((role, content))
    found = alternating(said)
    return fields | found | {"speaker": fields.get("speaker") or name or found["speaker"]}


def alternating(said: list[tuple[str, Any]]) -> Fields:
    people = [comparable(name) or name for name, _ in said]
    for index, person in enumerate(people):
        if not person:
            raise BadRecord(f"`speaker` is blank in turn {index + 1}")
        if index and (person == people[index - 1] or person != people[index % 2]):
            raise BadRecord(
                f"turn {index + 1} is {said[index][0]}'s, but two people must take turns; "
                f"join a person's consecutive lines, and let the speaker begin, not {RESPONDER}"
            )
    return {"speaker": said[0][0] if said else None, "turns": [text for _, text in said]}


def dialogue_groups(rows: Iterable[tuple[str, dict[str, str]]]) -> Iterator[tuple[str, list[dict[str, str]]]]:
    """One turn a row. A blank id, as under a merged cell, goes on with the dialogue above."""
    groups: dict[str, tuple[str, list[dict[str, str]]]] = {}
    current = ""
    for place, row in rows:
        current = row.get("dialogue_id", row.get("id", "")) or current
        groups.setdefault(current, (place, []))[1].append(row | {"id": current})
    yield from groups.values()


def from_turn_rows(rows: list[dict[str, str]]) -> Fields:
    if not rows[0]["id"]:
        raise BadRecord("`id` is missing; with one turn a row, it tells the dialogues apart")
    if any(row.get("turn") for row in rows):
        numbers = [parse_number("turn", row.get("turn")) for row in rows]
        if None in numbers or len(set(numbers)) < len(rows):
            raise BadRecord("`turn` must give each of a dialogue's rows a number of its own")
        rows = sorted(rows, key=lambda row: float(row["turn"]))
    fields = alternating([(row.get("speaker", ""), row.get("text")) for row in rows])
    for name in ("id", "context", "base_turn", "score"):
        values = {row.get(name, "") for row in rows} - (MISSING if name != "id" else set())
        if len(values) > 1:
            raise BadRecord(f"`{name}` differs between the dialogue's rows")
        fields[name] = next(iter(values), None)
    return fields
