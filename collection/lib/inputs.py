"""The base of every input that people give: each option's type, default, limits and help, declared once."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from numbers import Number
from os import PathLike
from typing import Annotated, Any, ClassVar, Self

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
from pydantic_core import ErrorDetails

from collection.lib.errors import ReflectError
from collection.lib.money import decimal_amount, parse_cents
from collection.lib.text import UNSTORABLE, listed

# The keys and list positions that lead to a value, such as ("questions", 2, "text").
KeyPath = tuple[str | int, ...]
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
    "literal_error": "Give {expected}.",
    "enum": "Give {expected}.",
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
    """Declares a field of an input. `rules` are pydantic's limits, such as `ge`, or ways to show it.

    Those are `heading` for its group, and for the command line `flag`, `placeholder` and `positional`.
    """
    shown = {key: rules.pop(key) for key in ("heading", "flag", "placeholder", "positional") if key in rules}
    return Field(default, description=help, title=label, json_schema_extra=shown or None, **rules)


def as_typed(value: Any) -> Any:
    """Turns a value into what a person would have typed, so that every caller's is checked alike."""
    if isinstance(value, list | tuple):
        return [as_typed(each) for each in value]
    if not isinstance(value, str | Number | PathLike):
        return value
    if UNSTORABLE.search(text := str(value)):
        raise ValueError("This holds a character that is not text.")
    return text.replace("\r\n", "\n")


class Input(BaseModel):
    """Refuses a key that it doesn't know. `read` checks what was given, in words that people can act on."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, allow_inf_nan=False, defer_build=True
    )
    heading: ClassVar[str] = ""  # The title of the group that a class's own options form.

    @model_validator(mode="before")
    @classmethod
    def known_and_typed(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        typed = {}
        for key, value in given.items():
            if key not in cls.model_fields:
                close = get_close_matches(str(key), cls.model_fields, n=1)
                hint = (
                    f"Did you mean `{close[0]}`?" if close else f"There are: {', '.join(cls.model_fields)}."
                )
                raise Misplaced(BadInput((str(key),), f"There is no such key. {hint}", code="unknown_option"))
            try:
                typed[key] = as_typed(value)
            except ValueError as error:
                raise Misplaced(BadInput((key,), str(error))) from error
        return typed

    @classmethod
    def read(cls, given: Any) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise explained(error.errors()[0]) from None

    def chosen(self) -> list[str]:
        """The names of the options that differ from their defaults."""
        return [name for name, each in type(self).model_fields.items() if getattr(self, name) != each.default]


class Misplaced(ValueError):
    """Carries a `BadInput` out of a model's validator, since pydantic would name only the model."""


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
    """Takes a list, or one text with these separators between its items."""

    def split(given: Any) -> Any:
        texts = given if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else [given]
        return [
            item
            for text in map(as_typed, texts)
            for item in (listed(text, separators) if isinstance(text, str) else [text])
        ]

    return BeforeValidator(split)


def shown_as(format: str, type: str = "string") -> WithJsonSchema:
    """Names the format by which a command or a form knows how to ask for a value."""
    items = {"items": {"type": "string"}} if type == "array" else {}
    return WithJsonSchema({"type": type, "format": format, **items})


Amount = Annotated[str, checked(lambda typed: decimal_amount(parse_cents(typed))), shown_as("amount")]
Lines = Annotated[tuple[str, ...], split_at("\n"), shown_as("lines", "array")]
Commas = Annotated[tuple[str, ...], split_at(",\n"), shown_as("commas", "array")]
Ids = Annotated[tuple[str, ...], split_at(r",;\s"), shown_as("ids", "array")]
