"""Takes one person's words and names out of text that others wrote."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby

ERASED = "[erased]"
# A shorter name, such as "a", is more often a word of the text than a name.
SHORTEST_NAME = 3

Redactor = Callable[[str], str]


def folded(text: str) -> str:
    """Lowers the case and levels the white space, and keeps each character at its index."""
    return re.sub(r"\s", " ", text.replace("İ", "I").lower())


def without_quotations(texts: Iterable[str], *, run: int, shortest: int) -> Redactor:
    """A quotation is `run` characters in a row from a text, or all of a text that has at least `shortest`."""
    pieces = {
        text[start : start + run]
        for text in (folded(each).strip() for each in texts)
        if len(text) >= shortest
        for start in range(max(1, len(text) - run + 1))
    }
    lengths = set(map(len, pieces))

    def redact(note: str) -> str:
        plain, quoted = folded(note), set[int]()
        for length in lengths:
            for start in range(len(plain) - length + 1):
                if plain[start : start + length] in pieces:
                    quoted.update(range(start, start + length))
        if not quoted:
            return note
        parts = groupby(range(len(note)), key=quoted.__contains__)
        return "".join(ERASED if is_quoted else "".join(note[at] for at in part) for is_quoted, part in parts)

    return redact


def without_names(names: Iterable[str]) -> Redactor:
    """A name counts in any case, and only as a whole word."""
    longest_first = sorted((each for each in names if len(each) >= SHORTEST_NAME), key=len, reverse=True)
    if not longest_first:
        return str
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)", re.IGNORECASE)
    return lambda note: pattern.sub(ERASED, note)
