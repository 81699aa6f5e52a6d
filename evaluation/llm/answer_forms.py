"""The form of a reply that must be a JSON object: a schema for a server, and tokens for a local model."""

import json
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

MOST_TOKENS_OF_TEXT = 80  # A small model may never close a text by itself.


@dataclass(frozen=True)
class Picks:
    """A list of different values. With `every_one`, it has them all, in any order."""

    values: Sequence[str]
    every_one: bool = False


@dataclass(frozen=True)
class FreeText:
    pass


Allowed = list[Any] | range | Picks | FreeText
Choices = dict[str, Allowed]  # What each key of the object may hold.


def schema_for(allowed: Allowed) -> dict[str, Any]:
    if isinstance(allowed, FreeText):
        return {"type": "string"}
    if isinstance(allowed, Picks):
        length = dict.fromkeys(["minItems", "maxItems"] * allowed.every_one, len(allowed.values))
        return {"type": "array", "items": schema_for(list(allowed.values))} | length
    if isinstance(allowed, range):
        return {"type": "integer", "minimum": allowed[0], "maximum": allowed[-1]}
    return {"type": "integer" if isinstance(allowed[0], int) else "string", "enum": allowed}


# It yields the tokens that may come next, is sent the one that came, and returns what it has read.
Reading = Generator[list[int], int, Any]


class AnswerForm:
    """Lets a model write only a JSON object with the given choices, as a server's structured output does."""

    def __init__(self, choices: Choices, tokenizer: Any) -> None:
        self.tokenizer, self.spellings = tokenizer, dict[str, list[int]]()
        self.parts = [
            (key, allowed, f'{"{" if number == 1 else " "}"{key}": ', "}" if number == len(choices) else ",")
            for number, (key, allowed) in enumerate(choices.items(), start=1)
        ]
        self.length = 1 + sum(self.longest(*part[1:]) for part in self.parts)

    def spelled(self, text: str) -> list[int]:
        if text not in self.spellings:
            self.spellings[text] = self.tokenizer(text, add_special_tokens=False)["input_ids"]
        return self.spellings[text]

    def longest(self, allowed: Allowed, opening: str, closing: str) -> int:
        """The most tokens that a key and its value can take."""
        if isinstance(allowed, FreeText):
            return len(self.spelled(f'{opening}"')) + MOST_TOKENS_OF_TEXT + len(self.spelled(f'"{closing}'))
        if isinstance(allowed, Picks):
            steps = (
                [pick_text(lead, value, end) for lead in (f"{opening}[", " ") for end in (",", f"]{closing}")]
                for value in allowed.values
            )
            return sum(max(len(self.spelled(text)) for text in texts) for texts in steps)
        return max(len(self.spelled(pick_text(opening, value, closing))) for value in allowed)

    @cached_property
    def tokens_of_text(self) -> list[int]:
        """The tokens that can stand inside a JSON string, on one line."""
        pieces = self.tokenizer.batch_decode([[token] for token in range(len(self.tokenizer))])
        special = set(self.tokenizer.all_special_ids)
        return [
            n for n, piece in enumerate(pieces) if n not in special and not set(piece) & set('"\\\n\r\x00')
        ]

    def read(self, written: list[int]) -> tuple[dict[str, Any], list[int]]:
        """Returns the answers so far, and the tokens that may come next."""
        answers: dict[str, Any] = {}
        reading = self.whole(answers)
        allowed = next(reading)
        for token in written:
            allowed = reading.send(token)
        return answers, allowed or [self.tokenizer.eos_token_id]

    def whole(self, answers: dict[str, Any]) -> Reading:
        for key, allowed, opening, closing in self.parts:
            if isinstance(allowed, FreeText):
                answers[key] = yield from self.text(opening, closing)
            elif isinstance(allowed, Picks):
                answers[key] = yield from self.picks(allowed, opening, closing)
            else:
                answers[key] = yield from self.one_of({pick_text(opening, v, closing): v for v in allowed})
        while True:
            yield []

    def one_of(self, by_text: dict[str, Any], begun: int = 0) -> Reading:
        """Reads one of these texts, of which `begun` tokens are written, and returns its value."""
        left = [(self.spelled(text)[begun:], value) for text, value in by_text.items()]
        while not (whole := [value for tokens, value in left if not tokens]):
            token = yield sorted({tokens[0] for tokens, _ in left})
            left = [(tokens[1:], value) for tokens, value in left if tokens[0] == token]
        return whole[0]

    def picks(self, allowed: Picks, opening: str, closing: str) -> Reading:
        picked: list[str] = []
        left, lead, goes_on = list(allowed.values), f"{opening}[", True
        while goes_on:
            ends = {",": True} if len(left) > 1 else {}
            ends |= {f"]{closing}": False} if len(left) == 1 or not allowed.every_one else {}
            texts = {pick_text(lead, v, end): ([v], more) for v in left for end, more in ends.items()}
            texts |= {} if picked or allowed.every_one else {f"{lead}]{closing}": ([], False)}
            new, goes_on = yield from self.one_of(texts)
            picked += new
            left, lead = [each for each in left if each not in new], " "
        return picked

    def text(self, opening: str, closing: str) -> Reading:
        yield from self.one_of({f'{opening}"': None})
        tokens: list[int] = []
        # Some tokenizers put a space of their own first, which must not be taken for the text's end.
        spelled = self.spelled(f'"{closing}')
        quote = next((n for n, token in enumerate(spelled) if '"' in self.tokenizer.decode([token])), 0)
        ending = spelled[quote]
        allowed = [*self.tokens_of_text, ending]
        while (token := (yield allowed if len(tokens) < MOST_TOKENS_OF_TEXT else [ending])) != ending:
            tokens.append(token)
        yield from self.one_of({f'"{closing}': None}, begun=quote + 1)
        return self.tokenizer.decode(tokens)


def pick_text(opening: str, value: Any, closing: str) -> str:
    return f"{opening}{json.dumps(value, ensure_ascii=False)}{closing}"
