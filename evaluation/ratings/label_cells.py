"""Reads one cell of a labels file."""

from collection.lib.questions import FIRST, NONE, SECOND, TIE, Asked, Kind
from collection.loading.records import BadRecord, number_as_text, parse_text
from evaluation.ratings.answers import BadAnswer, answer_in, as_it_was

NO_LABEL = {"", "na", "n/a", "nan", "none", "null"}
LONGEST_LABEL, LONGEST_LIST, LONGEST_TEXT = 200, 2_500, 10_000


def value_of(asked: Asked, cell: object, system: str, other: str, *, in_a_row: bool = True) -> str:
    """The stored answer that a cell gives, or "" where it holds none. `in_a_row` is false for JSON."""
    if asked.has_parts and isinstance(cell, list):
        return read(asked, cell)
    cell = number_as_text(cell)
    limit = LONGEST_TEXT if asked.type == Kind.TEXT else LONGEST_LIST if asked.has_parts else LONGEST_LABEL
    text = parse_text(
        asked.key, str(cell) if isinstance(cell, bool | float) else cell, required=False, limit=limit
    )
    word = text.casefold()
    if asked.type == Kind.TEXT:
        # R writes a blank as NA, and pandas as NaN in JSON. A rater may well have written "none" or "n/a".
        is_blank = (text == "NA" and in_a_row) or (isinstance(cell, float) and word == "nan")
        return "" if is_blank else (as_it_was(text) if in_a_row else text).replace("\r\n", "\n")
    if asked.type == Kind.PREFERENCE:
        sides = {system.casefold(): FIRST, other.casefold(): SECOND, TIE: TIE}
        if (side := sides.get(word) or sides.get(word.removesuffix(".0"), "")) or word in NO_LABEL:
            return side
        raise BadRecord(f"`{asked.key}` is “{text[:40]}”, which is not one of: {', '.join(sides)}")
    answers = {*map(str.casefold, asked.options), *[NONE] * (asked.type == Kind.SEVERAL)}
    return "" if word in NO_LABEL - answers else read(asked, text)


def read(asked: Asked, given: object) -> str:
    try:
        return answer_in(asked, given)
    except BadAnswer as problem:
        raise BadRecord(f"`{asked.key}` is “{str(given)[:40]}”, {problem}") from None
