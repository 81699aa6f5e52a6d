"""How a long run tells of itself, whoever started it."""

from dataclasses import dataclass, field
from typing import Any

from collection.lib.errors import ReflectError
from collection.lib.text import count_of


@dataclass(frozen=True)
class Outcome:
    summary: str
    data: dict[str, Any] = field(default_factory=dict)

    @property
    def is_complete(self) -> bool:
        """False where some calls gave no answer, so that there is more to do."""
        return bool(self.data.get("complete", True))


class OnlyEstimating(Exception):
    """Ends a run once it has said what it would send."""


class Watcher:
    """It keeps the notes. A command also prints them, and a job also stores its progress."""

    how_to_agree = "To go on, pass yes=True."

    def __init__(self, *, only_estimate: bool = False, confirmed: bool = True) -> None:
        self.only_estimate, self.confirmed = only_estimate, confirmed
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def announce(self, calls: int, tokens: int) -> None:
        """Gives a run's cost before any call is made, and asks whether to go on."""
        cost = f"This makes {count_of(calls, 'call')}, and sends about {count_of(tokens, 'token')}."
        self.note(cost)
        if self.only_estimate:
            raise OnlyEstimating
        if calls and not self.agrees():
            raise ReflectError(f"Nothing was sent. {cost} {self.how_to_agree}", code="unconfirmed")

    def agrees(self) -> bool:
        return self.confirmed

    def before_work(self, what: str) -> None:
        """As `announce`, for a run that calls nothing."""
        if self.only_estimate:
            self.note(what)
            raise OnlyEstimating

    def start(self, title: str, total: int) -> None:
        """A part with this many steps begins."""

    def advance(self, steps: int) -> None:
        """It raises if the run has been cancelled."""
