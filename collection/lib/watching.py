"""How a long run tells of itself, whoever started it."""

from dataclasses import dataclass, field
from typing import Any

from collection.lib.text import count_of


@dataclass(frozen=True)
class Outcome:
    summary: str
    data: dict[str, Any] = field(default_factory=dict)


class OnlyEstimating(Exception):
    """Ends a run once it has said what it would send."""


class Watcher:
    """It keeps the notes. A command also prints them, and a job also stores its progress."""

    def __init__(self, *, only_estimate: bool = False) -> None:
        self.only_estimate = only_estimate
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def announce(self, calls: int, tokens: int) -> None:
        """Called before any call is made."""
        self.note(f"This makes {count_of(calls, 'call')}, and sends about {count_of(tokens, 'token')}.")
        if self.only_estimate:
            raise OnlyEstimating

    def before_work(self, what: str) -> None:
        """As `announce`, for a run that calls nothing."""
        if self.only_estimate:
            self.note(what)
            raise OnlyEstimating

    def start(self, title: str, total: int) -> None:
        """A part with this many steps begins."""

    def advance(self, steps: int) -> None:
        """It raises if the run has been cancelled."""
