"""Finds the records in JSON Lines, a JSON list or an object keyed by id."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from collection.lib.errors import ReflectError

RECORD_FIELDS = {"context", "speaker", "turns", "messages"}
MAX_NESTING = 50
NEXT_VALUE = re.compile(r"\S")


class JsonObject(tuple[tuple[str, object], ...]):
    """An object's pairs in order. A dict would silently drop all but one value of a repeated key."""


class RawRecord(NamedTuple):
    place: str
    value: object
    key: str | None = None


def json_records(text: str) -> Iterator[RawRecord]:
    for line, value in top_level_values(text):
        if isinstance(value, list):
            yield from (RawRecord(f"record {number}", item) for number, item in enumerate(value, start=1))
        elif isinstance(value, JsonObject) and is_keyed_by_id(value):
            yield from (RawRecord(f"record {n}", item, key) for n, (key, item) in enumerate(value, start=1))
        else:
            yield RawRecord(f"line {line}", value)


def is_keyed_by_id(pairs: JsonObject) -> bool:
    has_record_fields = any(key.strip().lower() in RECORD_FIELDS for key, _ in pairs)
    return not has_record_fields and any(isinstance(value, JsonObject) for _, value in pairs)


def top_level_values(text: str) -> Iterator[tuple[int, object]]:
    """Yields each value with the line that it starts on."""
    decoder = json.JSONDecoder(object_pairs_hook=JsonObject)
    line, start, end = 1, 0, 0
    while found := NEXT_VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            began = "" if error.lineno == line else f", in the value that starts on line {line}"
            raise ReflectError(
                f"line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}){began}"
            ) from error
        except (RecursionError, ValueError) as error:
            raise ReflectError(f"line {line}: the JSON is nested too deeply or has a huge number") from error
        if is_too_deep(value):
            raise ReflectError(
                f"line {line}: the JSON is nested too deeply; the limit is {MAX_NESTING} levels"
            )
        yield line, value


def is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        inside = (child for each in level for child in children_of(each))
        if not (level := [child for child in inside if isinstance(child, list | JsonObject)]):
            return False
    return True


def children_of(value: object) -> list[object]:
    if isinstance(value, JsonObject):
        return [child for _, child in value]
    return value if isinstance(value, list) else []
