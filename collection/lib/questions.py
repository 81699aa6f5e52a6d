"""One question of a rubric, as a round or a study keeps it, and the form in which its answer is stored.

Every answer is stored as one text: "yes", an option, "-2", "a | c" for several, "c > a > b" for a ranking.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import models

YES, NO = "yes", "no"
# A preference is for an item's own system, or for its other one.
FIRST, SECOND, TIE = "first", "second", "tie"
NONE = "none"  # The answer of someone who picks none of several options.
AND, ABOVE = " | ", " > "
# A scale with more points is answered by typing a number, and its points are no categories.
MOST_BUTTONS = 11


class Kind(models.TextChoices):
    YES_NO = "yes_no", "Yes or no"
    CHOICE = "choice", "One of several options"
    SEVERAL = "several", "Any number of several options"
    RANKING = "ranking", "A ranking of options"
    SCALE = "scale", "A scale"
    TEXT = "text", "Free text"
    PREFERENCE = "preference", "Which of two replies"


@dataclass(frozen=True)
class Asked:
    key: str
    question: str
    type: str = Kind.YES_NO
    options: Sequence[str] = (YES, NO)  # A scale's are its points. Free text has none.
    ends: Sequence[str] = ()  # What a scale's lowest and highest points mean, if it says.
    optional: bool = False  # Only free text can be.

    @property
    def definition(self) -> dict[str, Any]:
        """How the question is answered, fit for JSON."""
        rare = {"ends": list(self.ends), "optional": self.optional}
        usual = {"type": str(self.type), "options": list(self.options)}
        return usual | {name: value for name, value in rare.items() if value}

    @property
    def data(self) -> dict[str, Any]:
        """The question as JSON, from which `Asked(**data)` makes it again."""
        return {"key": self.key, "question": self.question} | self.definition

    @property
    def span(self) -> tuple[int, int]:
        """A scale's lowest and highest points, or a ranking's first and last places."""
        if self.type == Kind.RANKING:
            return 1, len(self.options)
        return int(self.options[0]), int(self.options[-1])

    @property
    def is_long_scale(self) -> bool:
        return self.type == Kind.SCALE and len(self.options) > MOST_BUTTONS

    @property
    def has_parts(self) -> bool:
        """Whether an answer is a list of options."""
        return self.type in {Kind.SEVERAL, Kind.RANKING}

    @property
    def has_categories(self) -> bool:
        """Whether an answer is one of a few, so that two people can be expected to give the very same."""
        return not (self.has_parts or self.is_long_scale or self.type == Kind.TEXT)

    def joined(self, parts: Iterable[str]) -> str:
        """The stored answer for these chosen options, or for these options from first to last."""
        if self.type == Kind.RANKING:
            return ABOVE.join(parts)
        chosen = set(parts)
        return AND.join(each for each in self.options if each in chosen) or NONE

    def parts(self, answer: str) -> list[str]:
        """The options that a stored answer names. A ranking's are from first to last."""
        if self.type == Kind.SEVERAL:
            return [] if answer == NONE else answer.split(AND)
        return answer.split(ABOVE) if self.type == Kind.RANKING else [answer]

    def plain(self, answer: str) -> str | int | list[str]:
        """A stored answer as JSON would have it: a list of options, a number, or a text."""
        if self.has_parts:
            return self.parts(answer)
        return int(answer) if self.type == Kind.SCALE else answer


def questions_in(rubric: Mapping[str, Any]) -> list[Asked]:
    """The questions in a study's own copy of a rubric. An empty copy has none."""
    return [Asked(**each) for each in rubric.get("questions", [])]
