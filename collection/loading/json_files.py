"""Finds the records in JSON Lines, a JSON list or an object keyed by id."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple, TypeGuard

from collection.lib.errors import ReflectError
from collection.loading import usual_names
from collection.loading.json_members import NEXT_VALUE, Members
from collection.loading.options import field_name
from collection.loading.text_files import Text

MAX_NESTING = 50
VALUE_A_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*[{[][^\n]*[}\]][ \t\r]*\n\s*[{[][^\n]")


class JsonObject(tuple[tuple[str, object], ...]):
    """An object's pairs in order. A dict would silently drop all but one value of a repeated key."""


class NotJson(str):
    """Stands for a line that can't be read, and says why."""


class RawRecord(NamedTuple):
    place: str
    value: object
    key: str | None = None


DECODER = json.JSONDecoder(object_pairs_hook=JsonObject)


def json_records(text: Text) -> Iterator[RawRecord]:
    """A file's one list holds its records. Where it has several values, each list is a record."""
    values: Iterable[tuple[int, object]]
    if VALUE_A_LINE.match(text.utf8):
        lines = enumerate(text.open(newline="\n"), start=1)
        values = chain.from_iterable(values_in_line(line.removesuffix("\n"), n) for n, line in lines)
    elif is_one_collection(text):
        yield from numbered(Members(text.open(), DECODER))
        return
    else:
        values = top_level_values(text.whole())
    for line, value in values:
        if isinstance(value, JsonObject) and value and all(is_keyed_record(*pair) for pair in value):
            yield from numbered(value)
        else:
            yield RawRecord(f"line {line}", value)


def numbered(members: Iterable[tuple[str | None, object]]) -> Iterator[RawRecord]:
    return (RawRecord(f"record {number}", item, key) for number, (key, item) in enumerate(members, start=1))


def is_one_collection(text: Text) -> bool:
    """Whether the text is one sound list, or one object whose every value is a record."""
    is_list, count = text.opening.lstrip().startswith("["), 0
    try:
        for count, (key, value) in enumerate(Members(text.open(), DECODER), start=1):  # noqa: B007
            # A list is a record only under a key with a digit, and only in a file's one object.
            is_numbered = isinstance(value, list) and any(map(str.isdecimal, key or ""))
            if is_too_deep([value]) or not (key is None or is_numbered or is_keyed_record(key, value)):
                return False
    except (RecursionError, ValueError):
        return False
    return is_list or bool(count)


def is_keyed_record(key: str, value: object) -> bool:
    return isinstance(value, JsonObject) and field_name(key) not in usual_names.HOLDS_TEXT


def is_object(value: object) -> bool:
    return isinstance(value, JsonObject | dict)


def is_list_of_objects(value: object) -> TypeGuard[list[Any]]:
    return isinstance(value, list) and bool(value) and all(map(is_object, value))


def as_dict(value: Any) -> dict[str, Any]:
    """Empty for what is no object."""
    return dict(value) if is_object(value) else {}


def top_level_values(text: str) -> Iterator[tuple[int, object]]:
    """Yields each value with the line that it starts on."""
    line, start, end = 1, 0, 0
    while found := NEXT_VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        try:
            value, end = value_at(text, start := found.start(), line)
        except json.JSONDecodeError as error:
            began = "" if error.lineno == line else f", in the value that starts on line {line}"
            raise ReflectError(f"line {error.lineno}, {cause_of(error)}{began}") from error
        yield line, value


def values_in_line(text: str, line: int) -> Iterator[tuple[int, object]]:
    """Yields the values of one line of JSON Lines. A bad line is a `NotJson`, and spoils no other."""
    end = 0
    while found := NEXT_VALUE.search(text, end):
        try:
            value, end = value_at(text, found.start(), line)
        except json.JSONDecodeError as error:
            value, end = NotJson(cause_of(error)), len(text)
        yield line, value


def cause_of(error: json.JSONDecodeError) -> str:
    return f"column {error.colno}: not valid JSON ({error.msg})"


def value_at(text: str, start: int, line: int) -> tuple[object, int]:
    try:
        value, end = DECODER.raw_decode(text, start)
    except json.JSONDecodeError:
        raise
    except (RecursionError, ValueError) as error:
        raise ReflectError(f"line {line}: the JSON is nested too deeply or has a huge number") from error
    if is_too_deep(value):
        raise ReflectError(f"line {line}: the JSON is nested too deeply; the limit is {MAX_NESTING} levels")
    return value, end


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
