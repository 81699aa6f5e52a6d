"""The seam through which rounds reach what people guess about each other in live conversations.

The app that holds those answers registers a source. Items store no text of theirs, and look it up.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import NamedTuple

PAIRED, SHUFFLED = "paired", "shuffled"
MATCH_SYSTEMS = [SHUFFLED, PAIRED]  # A difference is the later system minus the earlier.


class Guess(NamedTuple):
    """What one side said of the other before a turn, and what the other then said of themselves."""

    task: int  # The conversation's, which its dialogue has as `spoken_in`.
    dialogue: int | None
    turn: int  # The guesser's turn in the dialogue.
    dimension: str
    question: str
    text: str
    own_answer: str
    condition: str  # It says who guessed about whom, and marks a model.
    speakers: frozenset[int]


class ShownMatch(NamedTuple):
    question: str
    guess: str
    own_answer: str
    condition: str  # Raters never see it.


ERASED_MATCH = ShownMatch("", "", "", "")


class GuessSource(ABC):
    @abstractmethod
    def in_data_set(self, study_id: int) -> Iterable[Guess]:
        """Lists the guesses that may be rated, in a fixed order."""

    @abstractmethod
    def in_tasks(self, task_ids: Collection[int]) -> Iterable[Guess]:
        """Lists these conversations' guesses, even if they have left the data set."""


GUESS_SOURCES: list[GuessSource] = []


def guesses_in_data_set(study_id: int) -> list[Guess]:
    return [each for source in GUESS_SOURCES for each in source.in_data_set(study_id) if each.dialogue]


def guesses_in_tasks(task_ids: Collection[int]) -> dict[tuple[int | None, int, str], Guess]:
    found = (each for source in GUESS_SOURCES for each in source.in_tasks(task_ids))
    return {(each.task, each.turn, each.dimension): each for each in found}
