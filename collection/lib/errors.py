"""What Reflect tells a researcher, as data. A command, a page and Python each put it into their own words."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any


class Remedy:
    """Options that would mend a problem, and when to give them. None stands for a value of one's choice."""

    def __init__(self, when: str, /, **options: Any) -> None:
        self.when, self.options = when, options


@dataclass(frozen=True)
class Note:
    """A warning or a remark. Programs read its code, and people its text, which names no option."""

    text: str
    code: str
    remedies: tuple[Remedy, ...] = field(default=(), compare=False)


def as_notes(texts: Iterable[str], code: str) -> list[Note]:
    return [Note(text, code) for text in texts if text]


class ReflectError(Exception):
    """Something that the user can mend. Its message, code and remedies are those of a `Note`."""

    def __init__(self, message: object = "", *remedies: Remedy, code: str = "refused") -> None:
        super().__init__(message)
        self.remedies, self.code = remedies, code

    @property
    def note(self) -> Note:
        return Note(str(self), self.code, self.remedies)
