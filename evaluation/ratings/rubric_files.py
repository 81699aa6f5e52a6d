"""What a rubric may hold, whether it comes from a file, a program or the admin's form."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from collection.lib.errors import ReflectError
from collection.lib.inputs import Input, Phrase, checked, option, refuse_at
from collection.lib.placeholders import refuse_placeholders
from evaluation.models import MOST_RATERS, RATERS, Criterion, Target

Type = Criterion.Type
MOST_CRITERIA, USUAL_POINTS = 10, 5
# A labels file has these columns beside one for each criterion, and results have "all".
RESERVED_KEYS = {
    "all", "id", "dialogue_id", "turn", "rater", "system", "other_system", "model", "round", "rubric",
    "simulated", "qualification",
}  # fmt: skip


def free_key(key: str) -> str:
    if not re.fullmatch("[a-z][a-z0-9_]*", key := key.lower()):
        raise ReflectError("Use small letters, digits and _.")
    if key in RESERVED_KEYS:
        raise ReflectError(f"“{key}” is taken. Choose another key.")
    return key


def slug(name: str) -> str:
    if not re.fullmatch("[-a-zA-Z0-9_]+", name):
        raise ReflectError("Use only letters, digits, hyphens and _.")
    return name


def as_lines(options: Any) -> Any:
    if isinstance(options, Mapping):
        return [f"{name}: {meaning}" if meaning else name for name, meaning in options.items()]
    return options


Text = Annotated[str, checked(refuse_placeholders)]
Markdown = Annotated[str, checked(lambda text: refuse_placeholders(text, markdown=True))]
Options = Annotated[
    list[Annotated[Phrase, Field(max_length=500)]],
    Field(max_length=20),
    BeforeValidator(as_lines, json_schema_input_type=list[str | float] | dict[str, str | None]),
]


class CriterionEntry(Input):
    key: Annotated[str, checked(free_key)] = option(..., "its name in the results", max_length=30)
    question: Text = option(..., min_length=1, max_length=200)
    type: str = option("", "by default, what its options, points or rubric imply", choices=Type.values)
    options: Options = option([], "for a choice: each is `name` or `name: meaning`")
    points: int | None = option(None, "for a scale, which starts at 1", ge=2, le=10)
    definition: Markdown = option("", max_length=5000)
    yes_example: Markdown = option("", max_length=300)
    no_example: Markdown = option("", max_length=300)

    def stored(self, target: str) -> dict[str, Any]:
        """The criterion's columns, with the type that its options, its points or its rubric imply."""
        implied = {Type.CHOICE: self.options, Type.SCALE: self.points, Type.PREFERENCE: target == Target.PAIR}
        kind = self.type or next(filter(implied.get, implied), Type.YES_NO)
        points = self.points or (USUAL_POINTS if kind == Type.SCALE else None)
        return self.model_dump() | {"type": kind, "points": points, "options": "\n".join(self.options)}


class RubricFile(Input):
    """A Reflect rubric."""

    name: Annotated[str, checked(slug)] = option(..., "what rounds call it", max_length=50)
    target: str = option("", "what is rated; by default a response, or a pair", choices=Target.values)
    introduction: Markdown = option("", "what raters read first, in Markdown", max_length=20_000)
    raters: int = option(RATERS, "how many people label each item", ge=1, le=MOST_RATERS)
    compares_with_original: bool = option(False, "also give each system's kappa with the original reply")
    shows_all: bool = option(True, "show the share that passes every criterion")
    criteria: list[CriterionEntry] = option(..., min_length=1, max_length=MOST_CRITERIA)

    @property
    def rated(self) -> str:
        return self.target or (Target.PAIR if self.criteria[0].type == Type.PREFERENCE else Target.RESPONSE)

    @model_validator(mode="after")
    def criteria_fit(self) -> Self:
        for index, each in enumerate(self.criteria):
            path, kind = ("criteria", index), each.stored(self.rated)["type"]
            names = {line.partition(": ")[0].strip().casefold() for line in each.options}
            if each.key in (earlier.key for earlier in self.criteria[:index]):
                refuse_at((*path, "key"), f"“{each.key}” is taken. Choose another key.")
            if (kind == Type.PREFERENCE) != (self.rated == Target.PAIR):
                refuse_at((*path, "type"), "A rubric for pairs has preferences, and no other has.")
            are_options = 2 <= len(names) == len(each.options) and all(0 < len(name) <= 100 for name in names)
            if kind == Type.CHOICE and not are_options:
                refuse_at((*path, "options"), "Give at least two different options, of up to 100 characters.")
            if kind != Type.CHOICE and each.options:
                refuse_at((*path, "options"), "Only a choice has options.")
            if kind != Type.SCALE and each.points:
                refuse_at((*path, "points"), "Only a scale has points.")
        return self
