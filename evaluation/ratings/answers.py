"""Answers of every kind: reading one from a file or a model, comparing two, and what votes decide."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from math import nan
from statistics import median_low
from unicodedata import normalize

from collection.lib.questions import NO, NONE, TIE, YES, Asked, Kind
from collection.lib.spreadsheets import FORMULA_STARTS
from collection.loading.cells import list_in
from collection.loading.records import BadRecord, number_as_text

YES_OR_NO = dict.fromkeys(["true", "y", "1"], YES) | dict.fromkeys(["false", "n", "0"], NO)
# Nobody can hit one number of a hundred, so an answer within this share of a long scale's range is right.
NEAR = 0.1
# Spreadsheets add decimals and exponents. With exactly three decimals, "1.000" could be a thousand.
NUMBER = re.compile(r"[-+]?\d{1,9}(?![.,]\d{3}$)([.,]\d+)?([eE][-+]?\d{1,2})?")


class BadAnswer(ValueError):
    """Its message goes on from "`key` is “…”,"."""


def answer_in(asked: Asked, given: object) -> str:
    """Turns what a file, a model or a researcher gave into the stored answer."""
    if isinstance(given, str):
        given = as_it_was(given.strip())
    if asked.has_parts:
        return asked.joined(options_in(asked, given))
    text = str(number_as_text(given)).strip()
    if asked.type == Kind.SCALE:
        (low, high), plain = asked.span, normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
        number = float(plain.replace(",", ".")) if NUMBER.fullmatch(plain) else nan
        if number.is_integer() and low <= number <= high:
            return str(int(number))
        if asked.is_long_scale:
            raise BadAnswer(f"which is not a whole number from {low} to {high}")
    if option := option_named(asked, text):
        return option
    raise BadAnswer(f"which is not one of: {', '.join(asked.options)}")


def as_it_was(cell: str) -> str:
    """Takes off the apostrophe by which an export keeps a spreadsheet from running a cell."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def option_named(asked: Asked, text: str) -> str:
    options = {each.casefold(): each for each in asked.options}
    options |= YES_OR_NO if asked.type == Kind.YES_NO else {}
    word = text.strip().casefold()
    return options.get(word) or options.get(word.removesuffix(".0"), "")


def options_in(asked: Asked, given: object) -> list[str]:
    """The options that a list names, or a text with signs between them. A ranking must have each once."""
    if isinstance(given, str) and not option_named(asked, given):
        given = [] if given.strip() == "[]" else listed_in(given) or divided(asked, given)
    names = [str(number_as_text(each)).strip() for each in (given if isinstance(given, list) else [given])]
    if asked.type == Kind.SEVERAL and [name.casefold() for name in names] == [NONE]:
        return []
    options = [option_named(asked, name) for name in names]
    if not all(options):
        unknown = names[options.index("")][:40]
        raise BadAnswer(f"and “{unknown}” is not one of: {', '.join(asked.options)}")
    if asked.type == Kind.RANKING and sorted(options) != sorted(asked.options):
        example = asked.joined(asked.options)
        raise BadAnswer(f"but a ranking names every option once, from first to last, as in “{example}”")
    return options


def listed_in(cell: str) -> list[object] | None:
    with suppress(BadRecord):
        return list_in(cell)
    return None


def divided(asked: Asked, text: str) -> list[str]:
    """Splits a text between its options. Survey tools use commas, which an option may hold too."""
    if len(parts := re.split("[|;>\n]", text)) > 1:
        return [part for part in parts if part.strip()] or [text]
    pieces, found = text.split(","), []
    while pieces:
        ends = (end for end in range(len(pieces), 0, -1) if option_named(asked, ",".join(pieces[:end])))
        found.append(",".join(pieces[: (end := next(ends, 1))]))
        pieces = pieces[end:] if option_named(asked, found[-1]) else []
    return found


def is_possible(asked: Asked, answer: str) -> bool:
    """Whether a rater could give this stored answer, which may be from before the rubric was edited."""
    try:
        return answer_in(asked, answer) == answer
    except BadAnswer:
        return False


def is_right(asked: Asked, answer: str, right: str) -> bool:
    if not asked.is_long_scale:
        return answer == right
    low, high = asked.span
    return abs(int(answer) - int(right)) <= NEAR * (high - low)


def ticks_of(asked: Asked, option: str, votes: Sequence[str]) -> list[str]:
    """Votes on several options, as votes of yes or no on one of them."""
    return [YES if option in asked.parts(vote) else NO for vote in votes]


def places_in(asked: Asked, ranking: str) -> list[int]:
    """Each option's place in a ranking, in the rubric's order. The first place is 1."""
    order = asked.parts(ranking)
    return [order.index(option) + 1 for option in asked.options]


def most_voted(votes: Sequence[str], wanted: int) -> str | None:
    """The label with over half of the votes wanted or, once all are in, with the most."""
    (top, count), *others = Counter(votes).most_common(2)
    return top if 2 * count > wanted or (len(votes) >= wanted and count > others[0][1]) else None


def majority_of(votes: list[str], wanted: int, asked: Asked) -> str | None:
    """The label that the votes decide, if any. Each of several options is decided on its own.

    Without a majority, and with all votes in, a scale has its median and a ranking its mean places' order.
    """
    if asked.type == Kind.SEVERAL:
        decided = {option: most_voted(ticks_of(asked, option, votes), wanted) for option in asked.options}
        chosen = (option for option, label in decided.items() if label == YES)
        return asked.joined(chosen) if all(decided.values()) else None
    label = most_voted(votes, wanted)
    if len(votes) < wanted or (label and 2 * votes.count(label) > wanted):
        return label
    if asked.type == Kind.SCALE:
        return str(median_low(map(int, votes)))
    if asked.type == Kind.RANKING:
        sums = list(map(sum, zip(*(places_in(asked, vote) for vote in votes), strict=True)))
        in_order = (option for _, option in sorted(zip(sums, asked.options, strict=True)))
        return asked.joined(in_order) if len(set(sums)) == len(sums) else None
    return label or (TIE if asked.type == Kind.PREFERENCE else None)  # Split people prefer neither.


def about_sides(text: str, sides: dict[str, str]) -> str:
    """Heads free text about a pair with whose reply stood where, since it may speak of "the first"."""
    return f"[{', '.join(f'{side}: {system}' for side, system in sides.items())}] {text}"
