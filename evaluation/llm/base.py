import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

Messages = list[dict[str, str]]
CHARACTERS_PER_TOKEN = 4
# Some chat templates put the opening tag in the prompt, so a reply has only the closing one.
REASONING = re.compile(r"\A(.*</think>|\s*<think>.*\Z)", re.DOTALL)


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool
    refused: bool = False  # The model won't take this prompt, so asking again is no use.
    failure: str = ""  # The call failed, though others may not.
    shortened: Messages | None = None  # What the model was given, if the whole prompt didn't fit.

    @property
    def answer(self) -> str:
        return REASONING.sub("", self.text).strip()


@dataclass(frozen=True)
class Request:
    about: Any
    messages: Messages
    # For a reply that must be a JSON object: the values that each of its keys may take.
    choices: dict[str, list[Any]] | None = None
    is_usable: Callable[[Reply], bool] | None = None
    # For a local model whose context is too small: versions with ever less history, and all instructions.
    shorter: Iterable[Messages] = ()

    @property
    def tokens(self) -> int:
        """A rough count. Other scripts than Latin take more tokens, as they take more bytes."""
        return sum(len(each["content"].encode()) for each in self.messages) // CHARACTERS_PER_TOKEN


Answered = list[tuple[Request, Reply]]
Store = Callable[[Answered], None]
Progress = Callable[[int], None]


def calls_and_tokens(requests: Iterable[Request]) -> tuple[int, int]:
    tokens = [each.tokens for each in requests]
    return len(tokens), sum(tokens)


class Model(ABC):
    notices: list[str]

    @abstractmethod
    def complete_all(
        self, requests: Iterable[Request], settings: dict[str, Any], *, store: Store, after: Progress
    ) -> None:
        """Hands every reply to `store`, even as a run ends. `after` is told how many, and may raise."""
