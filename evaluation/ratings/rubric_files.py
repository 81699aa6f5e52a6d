"""What a rubric may hold, whether it comes from a file, a program or the admin's form."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from collection.lib.errors import ReflectError
from collection.lib.inputs import Input, Phrase, checked, option, refuse_at
from collection.lib.placeholders import refuse_placeholders
from collection.lib.questions import NONE
from evaluation.models import MOST_RATERS, RATERS, Criterion, Target

Type = Criterion.Type
MOST_CRITERIA, USUAL_POINTS = 10, 5
MOST_STEPS, FARTHEST_END = 1000, 10_000  # Of a scale.
HAVE_OPTIONS = {Type.CHOICE, Type.SEVERAL, Type.RANKING}
SCALE_FIELDS = ["points", "lowest", "highest", "low_label", "high_label"]
# A labels file has these columns beside one for each criterion, and results have "all".
RESERVED_KEYS = {
    "all", "id", "dialogue_id", "turn", "rater", "system", "other_system", "model", "round", "rubric",
    "simulated", "qualification",
}  # fmt: skip
TEXT_COLUMNS = {"dimension", "text", "other_text"}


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
    options: Options = option([], "for a choice, several or a ranking: each is `name` or `name: meaning`")
    points: int | None = option(None, "how many a scale has", ge=2, le=MOST_STEPS + 1)
    lowest: int | None = option(None, "a scale's first point, if not 1", ge=-FARTHEST_END, le=FARTHEST_END)
    highest: int | None = option(None, "its last, in place of `points`", ge=-FARTHEST_END, le=FARTHEST_END)
    low_label: Text = option("", "what a scale's first point means", max_length=100)
    high_label: Text = option("", "what its last point means", max_length=100)
    optional: bool = option(False, "free text may be left empty")
    definition: Markdown = option("", max_length=5000)
    yes_example: Markdown = option("", max_length=300)
    no_example: Markdown = option("", max_length=300)

    def stored(self, target: str) -> dict[str, Any]:
        """The criterion's columns, with the type that its options, its points or its rubric imply."""
        implied = {
            Type.CHOICE: self.options,
            Type.SCALE: self.of_a_scale,
            Type.PREFERENCE: target == Target.PAIR,
        }
        kind = self.type or next(filter(implied.get, implied), Type.YES_NO)
        lowest = 1 if self.lowest is None else self.lowest
        points = (self.points or USUAL_POINTS) if self.highest is None else self.highest - lowest + 1
        return self.model_dump(exclude={"highest"}) | {
            "type": kind,
            "lowest": lowest,
            "points": points if kind == Type.SCALE else None,
            "options": "\n".join(self.options),
        }

    @property
    def of_a_scale(self) -> list[str]:
        """The fields that are given, of those that only a scale has."""
        return [name for name in SCALE_FIELDS if getattr(self, name) not in {None, ""}]

    def problems(self, target: str) -> Iterator[tuple[str, str]]:
        """Yields each field that doesn't fit the criterion's type, with why."""
        stored = self.stored(target)
        kind = stored["type"]
        if kind != Type.TEXT and (kind == Type.PREFERENCE) != (target == Target.PAIR):
            yield "type", "A rubric for pairs has preferences, and no other has."
        if kind in HAVE_OPTIONS:
            yield from (("options", problem) for problem in self.problems_of_options(kind))
        elif self.options:
            yield "options", "Only a choice, several or a ranking has options."
        if kind == Type.SCALE:
            yield from self.problems_of_scale(stored["points"])
        else:
            yield from ((name, "Only a scale has points.") for name in self.of_a_scale)
        if self.key in TEXT_COLUMNS and kind in {Type.TEXT, Type.SEVERAL, Type.RANKING}:
            yield (
                "key",
                f"“{self.key}” is the column of a labels file that tells what was rated. Choose another key.",
            )
        if self.optional and kind != Type.TEXT:
            yield "optional", "Only free text can be optional."

    def problems_of_options(self, kind: str) -> Iterator[str]:
        names = {line.partition(": ")[0].strip().casefold() for line in self.options}
        if not (2 <= len(names) == len(self.options) and all(0 < len(name) <= 100 for name in names)):
            yield "Give at least two different options, of up to 100 characters."
        if kind != Type.CHOICE and any(sign in name for name in names for sign in "|>;"):
            yield "An option's name can't have |, > or ; here, since they stand between options in a file."
        if kind == Type.SEVERAL and "mean" in names:
            yield "“mean” is what the results call a scale's average. Name that option otherwise."
        if kind == Type.SEVERAL and NONE in names:
            yield f"Leave out “{NONE}”. “None of these” is always offered."

    def problems_of_scale(self, points: int) -> Iterator[tuple[str, str]]:
        if self.highest is not None and self.points not in {None, points}:
            yield "points", "Give the points or the highest, and not both."
        if self.highest is None and self.points is None and self.lowest not in {None, 1}:
            yield "highest", "Say where the scale ends."
        if not 2 <= points <= MOST_STEPS + 1:
            yield "highest", f"The highest point must be 1 to {MOST_STEPS:,} above the lowest."
        if bool(self.low_label) != bool(self.high_label):
            yield "high_label" if self.low_label else "low_label", "Label both ends, or neither."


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
        is_pair = next((each.type for each in self.criteria if each.type != Type.TEXT), "") == Type.PREFERENCE
        return self.target or (Target.PAIR if is_pair else Target.RESPONSE)

    @model_validator(mode="after")
    def criteria_fit(self) -> Self:
        for index, each in enumerate(self.criteria):
            if each.key in (earlier.key for earlier in self.criteria[:index]):
                refuse_at(("criteria", index, "key"), f"“{each.key}” is taken. Choose another key.")
            for name, problem in each.problems(self.rated):
                refuse_at(("criteria", index, name), problem)
        return self
