import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from evaluation.llm.answer_forms import Choices

Messages = list[dict[str, str]]
Body = dict[str, Any]  # What one call sends: the messages and the settings.
CHARACTERS_PER_TOKEN = 4
LEFT_OUT = "left_out"  # The key under which a system or a rater keeps the names of refused settings.
TOKENS_PER_MESSAGE = 5  # A chat template marks the start, the role and the end of each.
OPENS_REASONING = r"<(think|thinking|thought|reasoning)>|\[THINK\]|◁think▷|<\|channel\|?>(thought|analysis)"
ENDS_THINKING = r"</think>|\[/THINK\]|◁/think▷|<channel\|>|<\|channel\|>final<\|message\|>"
# Some chat templates put the opening tag in the prompt, so a reply has only the closing one. One that
# stands in a sentence, with a space or a backtick on each side, is only quoted.
REASONING = re.compile(
    rf"\A((\s*({OPENS_REASONING}).*?({ENDS_THINKING}|</(thinking|thought|reasoning)>|\Z))+"
    rf"|.*((?<![ `])({ENDS_THINKING})|({ENDS_THINKING})(?![ `])))",
    re.DOTALL,
)


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool
    refused: bool = False  # The model won't take this prompt, so asking again is no use.
    failure: str = ""  # The call failed, though others may not.
    shortened: Messages | None = None  # What the model was given, if the whole prompt didn't fit.
    reason: str = ""  # What the endpoint said as it refused.

    @property
    def raw(self) -> str:
        """What is kept for people to read: all of the text, and why it is of no use."""
        return "\n\n".join(filter(None, [self.text, self.failure, self.reason]))

    @property
    def answer(self) -> str:
        return REASONING.sub("", self.text).strip()


@dataclass(frozen=True)
class Request:
    about: Any
    messages: Messages
    # For a reply that must be a JSON object: the values that each of its keys may take.
    choices: Choices | None = None
    is_usable: Callable[[Reply], bool] | None = None
    # For a local model whose context is too small: versions with ever less history, and all instructions.
    shorter: Iterable[Messages] = ()
    failed_before: bool = False  # An earlier run's call for it failed.

    @property
    def tokens(self) -> int:
        """A rough count. Other scripts than Latin take more tokens, as they take more bytes."""
        size = sum(len(each["content"].encode()) for each in self.messages)
        return size // CHARACTERS_PER_TOKEN + TOKENS_PER_MESSAGE * (len(self.messages) + 1)


Answered = list[tuple[Request, Reply]]
Store = Callable[[Answered], None]
Progress = Callable[[int], None]


def calls_and_tokens(requests: Iterable[Request]) -> tuple[int, int]:
    tokens = [each.tokens for each in requests]
    return len(tokens), sum(tokens)


@dataclass(frozen=True)
class Usage:
    """A count of tokens. Those of the reply include its reasoning."""

    prompt: int = 0
    reply: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.prompt + other.prompt, self.reply + other.reply)


class Meter:
    """Is told of each call before it is sent and after it has ended. This one counts nothing."""

    def hold(self, bodies: list[Body], *, can_wait: bool) -> int:
        """Returns how many of these calls may be sent now. If none may, it raises unless `can_wait`."""
        return len(bodies)

    def settle(self, ended: list[tuple[Body, Usage | None]]) -> None:
        """Takes what each call used. None stands for a call that may have been charged for anything."""


UNMETERED = Meter()


class Model(ABC):
    notices: list[str]

    def left_out(self, settings: dict[str, Any]) -> list[str]:
        """Those of the settings that the model has refused so far, and is called without."""
        return []

    @abstractmethod
    def complete_all(
        self,
        requests: Iterable[Request],
        settings: dict[str, Any],
        *,
        store: Store,
        after: Progress,
        meter: Meter = UNMETERED,
    ) -> None:
        """Hands every reply to `store`, even as a run ends. `after` is told how many, and may raise."""
