"""A long run's options, declared once. The command's flags, the admin's form and Python's keywords follow."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

from collection.lib import shapes
from collection.lib.shapes import BadSetting
from collection.lib.text import listed


class Declared(NamedTuple):
    """`kind` is bool, int, float, str or list. A `long` text comes from a file on the command line."""

    name: str
    kind: type
    default: Any
    help: str
    least: float = 0
    most: float = 10**9
    choices: Sequence[str] = ()
    required: bool = False
    rare: bool = False
    long: bool = False
    commas: bool = False  # A list may be typed with commas.
    is_path: bool = False  # It names a file of the server's, so the admin doesn't offer it.


def option(default: Any, help: str, *, kind: type | None = None, **rules: Any) -> Any:
    declared = {"kind": kind or type(default), "default": default, "help": help, **rules}
    return field(default_factory=lambda: default, metadata=declared)


@dataclass(frozen=True, kw_only=True)
class Options:
    @classmethod
    def declared(cls) -> Iterator[Declared]:
        """A class's own come before those that it inherits."""
        own = vars(cls).get("__annotations__", {})
        return (
            Declared(each.name, **each.metadata)
            for each in sorted(fields(cls), key=lambda each: each.name not in own)
        )

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Checks what was typed or passed. None stands for the default."""
        declared = {each.name: each for each in cls.declared()}
        values = {
            name: checked(declared[name], value)
            for name, value in shapes.mapping(given, (), declared).items()
            if value is not None
        }
        for each in declared.values():
            if each.required and not values.get(each.name):
                raise BadSetting((each.name,), "This is needed.")
        return cls(**values)


def checked(declared: Declared, value: Any) -> Any:
    path = (declared.name,)
    if declared.kind is bool:
        return shapes.boolean(value, path)
    if declared.kind is list:
        if isinstance(value, Mapping):
            value = [
                f"{name}={each if isinstance(each, str) else json.dumps(each)}"
                for name, each in value.items()
            ]
        texts = [
            shapes.text(each, path, longest=2000, required=False)
            for each in (value if isinstance(value, list | tuple) else [value])
        ]
        return [item for text in texts for item in listed(text, ",\n" if declared.commas else "\n")]
    text = shapes.text(value, path, longest=20_000 if declared.long else 500, required=False)
    if declared.kind is str:
        if text and declared.choices and text not in declared.choices:
            raise BadSetting(path, f"Give one of {', '.join(declared.choices)}.")
        return text
    with suppress(ValueError):
        if declared.least <= (number := declared.kind(text)) <= declared.most:
            return number
    noun = "a whole number" if declared.kind is int else "a number"
    raise BadSetting(path, f"Give {noun} from {declared.least:,} to {declared.most:,}.")
