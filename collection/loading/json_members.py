"""Reads the members of a JSON list or object one at a time, so that a large one is never held whole."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

NEXT_VALUE = re.compile(r"\S")
AFTER_A_MEMBER = re.compile(r"\s*[,:\]}]")
CHARACTERS_AT_ONCE = 1_000_000
CLOSERS = {"[": "]", "{": "}"}


class Members:
    """Yields each key and value, where a list's keys are None. Raises ValueError for any other text."""

    def __init__(self, stream: TextIO, decoder: json.JSONDecoder) -> None:
        self.stream, self.decoder, self.text, self.at = stream, decoder, "", 0

    def __iter__(self) -> Iterator[tuple[str | None, Any]]:
        closer = CLOSERS[self.take("[{")]
        separator = self.take(closer) if self.peek() == closer else ","
        while separator == ",":
            key = None
            if closer == "}":
                if not isinstance(key := self.value(), str):
                    raise ValueError("A key must be text.")
                self.take(":")
            yield key, self.value()
            separator = self.take("," + closer)
        if self.peek():
            raise ValueError("Another value follows.")

    def read_more(self) -> bool:
        """Doubles what is held, so that a long value is parsed only a few times."""
        rest = self.text[self.at :]
        more = self.stream.read(max(CHARACTERS_AT_ONCE, len(rest)))
        self.text, self.at = rest + more, 0
        return bool(more)

    def peek(self) -> str:
        while not (found := NEXT_VALUE.search(self.text, self.at)):
            self.at = len(self.text)
            if not self.read_more():
                return ""
        self.at = found.start()
        return found[0]

    def take(self, allowed: str) -> str:
        if not (character := self.peek()) or character not in allowed:
            raise ValueError(f"One of {allowed} must follow.")
        self.at += 1
        return character

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self.decoder.raw_decode(self.text, self.at)
            except json.JSONDecodeError:
                pass
            else:
                if AFTER_A_MEMBER.match(self.text, end):  # Otherwise it may be the start of a number.
                    self.at = end
                    return value
            if not self.read_more():
                raise ValueError("The text is not valid JSON.")
