"""The base of every input that people give: each option's type, default, limits and help, declared once."""

import json
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from numbers import Number
from os import PathLike
from typing import Annotated, Any, ClassVar, NoReturn, Self, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import ErrorDetails, PydanticUndefined

from collection.lib.errors import ReflectError
from collection.lib.money import decimal_amount, parse_cents
from collection.lib.text import UNSTORABLE, listed

# The keys and list positions that lead to a value, such as ("questions", 2, "text").
KeyPath = tuple[str | int, ...]
OWN_RULES = ["heading", "after", "flag", "placeholder", "positional", "not_blank"]
BLANK_DEFAULTS: tuple[object, ...] = ("", (), [], PydanticUndefined)
# What people read for each of pydantic's kinds of error. The placeholders are the error's context.
PROBLEMS = {
    "missing": "This is needed.",
    "string_type": "Give one value here. Text that has a colon or starts with {{ needs quotes.",
    "string_too_short": "This can't be blank.",
    "string_too_long": "This has {length:,} characters; the limit is {max_length:,}.",
    "bool_parsing": "Give true or false.",
    "bool_type": "Give true or false.",
    "int_parsing": "Give a whole number.",
    "int_type": "Give a whole number.",
    "float_parsing": "Give a number.",
    "float_type": "Give a number.",
    "finite_number": "Give a number.",
    "greater_than_equal": "Give at least {ge:,}.",
    "less_than_equal": "Give at most {le:,}.",
    "is_instance_of": "Give a file.",
    "tuple_type": "Give a list here.",
    "list_type": "Give a list here.",
    "too_short": "Give at least {min_length:,}. There are {length:,}.",
    "too_long": "Give at most {max_length:,}. There are {length:,}.",
    "dict_type": "Give keys with values here.",
    "model_type": "Give keys with values here.",
}


class BadInput(ReflectError):
    """A value that can't be taken, with the path to it."""

    def __init__(self, path: KeyPath, problem: str, *, code: str = "bad_input") -> None:
        name = ".".join(str(part + 1) if isinstance(part, int) else part for part in path)
        super().__init__(f"{name}: {problem}" if path else problem, code=code)
        self.path, self.problem = path, problem


def option(default: Any = ..., help: str = "", *, label: str | None = None, **rules: Any) -> Any:
    """Declares a field of an input. `rules` are pydantic's limits, such as `ge`, or any of these:

    `choices`, a list of the values, a dict of their labels, or a function that gives either; `heading`,
    the title of its group; `after`, the option that it follows; and for the command line `flag`,
    `placeholder` and `positional`. `not_blank` is for an option that keeps people out, which a script's
    empty variable must not turn off.
    """
    shown, choices = {key: rules.pop(key) for key in OWN_RULES if key in rules}, rules.pop("choices", ())

    def describe(schema: dict[str, Any]) -> None:
        schema |= shown
        if values := choices() if callable(choices) else choices:
            labels = values.values() if isinstance(values, Mapping) else values
            schema |= {"enum": list(values), "labels": list(map(str, labels))}

    return Field(default, description=help, title=label, json_schema_extra=describe, **rules)


def as_typed(value: Any) -> Any:
    """Turns a value into what a person would have typed, so that every caller's is checked alike."""
    if isinstance(value, list | tuple):
        return [as_typed(each) for each in value]
    if not isinstance(value, str | Number | PathLike):
        return value
    if UNSTORABLE.search(text := str(value)):
        raise ValueError("This holds a character that is not text.")
    return text.replace("\r\n", "\n")


def as_given(value: Any, field: FieldInfo) -> Any:
    """Checks a value before its type does. None stands for the default, and a choice may be in any case."""
    typed, schema = as_typed(value), dict[str, Any]()
    cast(Any, field.json_schema_extra)(schema)
    texts = typed if isinstance(typed, list) else [typed]
    if schema.get("not_blank") and any(isinstance(text, str) and not text.strip() for text in texts):
        raise ValueError("This can't be blank.")
    # A script's empty variable is no default for a number: "no limit" could cost money.
    if typed is None or (isinstance(typed, str) and not typed and field.default in BLANK_DEFAULTS):
        return None if field.is_required() else field.default
    if choices := schema.get("enum"):
        by_name = {str(each).lower(): each for each in choices}
        if (typed := by_name.get(str(typed).strip().lower())) is None:
            raise ValueError(f"Give one of {', '.join(by_name)}.")
    return typed


class FileSchema(GenerateJsonSchema):
    """Describes a file as people write it: a text may look like a number, and a key may be left blank."""

    def str_schema(self, schema: Any) -> dict[str, Any]:
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def default_schema(self, schema: Any) -> dict[str, Any]:
        found = super().default_schema(schema)
        if (default := found.pop("default", None)) is None:
            return found
        return {"anyOf": [found, {"type": "null"}], "default": default}


class Input(BaseModel):
    """Refuses a key that it doesn't know. `read` checks what was given, in words that people can act on."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
        defer_build=True,
        serialize_by_alias=True,
    )
    heading: ClassVar[str] = ""  # The title of the group that a class's own options form.

    @classmethod
    def by_key(cls) -> dict[str, FieldInfo]:
        """The fields by the names that people give. An alias is for a name that a method has taken."""
        return {each.alias or name: each for name, each in cls.model_fields.items()}

    @model_validator(mode="before")
    @classmethod
    def known_and_typed(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        typed, fields = {}, cls.by_key()
        for key, value in given.items():
            if key not in fields:
                close = get_close_matches(str(key), fields, n=1)
                hint = f"Did you mean `{close[0]}`?" if close else f"There are: {', '.join(fields)}."
                raise Misplaced(BadInput((str(key),), f"There is no such key. {hint}", code="unknown_option"))
            try:
                typed[key] = as_given(value, fields[key])
            except ValueError as error:
                refuse_at((key,), str(error))
        return typed

    @classmethod
    def read(cls, given: Any) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise explained(error.errors()[0]) from None

    @classmethod
    def file_schema(cls) -> dict[str, Any]:
        """The JSON Schema of a YAML file of this input."""
        return {"$schema": FileSchema.schema_dialect, **cls.model_json_schema(schema_generator=FileSchema)}

    def chosen(self) -> list[str]:
        """The names of the options that differ from their defaults."""
        fields = type(self).model_fields.items()
        return [each.alias or name for name, each in fields if getattr(self, name) != each.default]

    def refuse(self, names: Iterable[str], reason: str) -> None:
        """Refuses these options if they were chosen, since they would be ignored."""
        for name in self.chosen():
            if name in names:
                raise BadInput((name,), reason, code="does_not_apply")


class Misplaced(ValueError):
    """Carries a `BadInput` out of a model's validator, since pydantic would name only the model."""


def refuse_at(path: KeyPath, problem: str) -> NoReturn:
    """Refuses a value from inside a model's validator."""
    raise Misplaced(BadInput(path, problem))


def explained(details: ErrorDetails) -> BadInput:
    path, context, given = details["loc"], details.get("ctx", {}), details["input"]
    if isinstance(cause := context.get("error"), Misplaced):
        inner = cause.args[0]
        return BadInput((*path, *inner.path), inner.problem, code=inner.code)
    if cause:
        return BadInput(path, str(cause))
    if given is None:
        return BadInput(path, PROBLEMS["string_too_short"])
    length = len(given) if isinstance(given, str | list | tuple) else 0
    problem = PROBLEMS.get(details["type"])
    return BadInput(path, problem.format(**context, length=length) if problem else f"{details['msg']}.")


def checked(check: Any) -> AfterValidator:
    """Makes a validator of a function that returns the value to keep, or raises `ReflectError`."""

    def validate(value: Any) -> Any:
        try:
            return check(value)
        except ReflectError as error:
            inner = error if isinstance(error, BadInput) else BadInput((), str(error))
            raise Misplaced(inner) from error

    return AfterValidator(validate)


def split_at(separators: str) -> BeforeValidator:
    """Takes a list, one text with these separators between its items, or a dict as `name=value` items."""

    def split(given: Any) -> Any:
        if isinstance(given, Mapping):
            given = [
                f"{name}={each if isinstance(each, str) else json.dumps(each, default=str)}"
                for name, each in given.items()
            ]
        texts = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        return [
            item
            for text in map(as_typed, texts)
            for item in (listed(text, separators) if isinstance(text, str) else [text])
        ]

    return BeforeValidator(split)


def shown_as(format: str, type: str | list[str] = "string") -> WithJsonSchema:
    """Names the format by which a command or a form knows how to ask for a value."""
    items = {"items": {"type": "string"}} if type == "array" else {}
    return WithJsonSchema({"type": type, "format": format, **items})


Amount = Annotated[
    str, checked(lambda typed: decimal_amount(parse_cents(typed))), shown_as("amount", ["string", "number"])
]
Phrase = Annotated[str, Field(min_length=1), AfterValidator(lambda text: " ".join(text.split()))]
# A long text, which the command line reads from a file.
Passage = Annotated[str, Field(max_length=20_000), shown_as("passage")]
# A place to write to on the server. Only its shell can name one.
ServerPath = Annotated[str, shown_as("server_path")]
Lines = Annotated[tuple[str, ...], split_at("\n"), shown_as("lines", "array")]
Commas = Annotated[tuple[str, ...], split_at(",\n"), shown_as("commas", "array")]
Ids = Annotated[tuple[str, ...], split_at(r",;\s"), shown_as("ids", "array")]
