"""The order of a dialogue's turns, by their numbers or their times."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice

from dateutil import parser

from collection.lib.errors import Remedy
from collection.loading import usual_names as usual
from collection.loading.candidates import MOST_COLUMNS, RECORDS_LOOKED_AT, is_time
from collection.loading.containers import Record
from collection.loading.options import field_name, mapping_remedy
from collection.loading.reading import Reading
from collection.loading.records import BadRecord, Fields, parse_number
from collection.loading.stamped_lines import DATE
from collection.loading.usual_names import first_of

Keys = list[tuple[float, ...]]
MAY_BE_A_TIME = re.compile(
    rf"{'|'.join(usual.TIME)}|(begin|start|create)_?(time\w*|ms|s|sec|seconds)|begin|onset\w*|time_?offset|[tx]min"
)
MAY_COUNT = re.compile(
    r"((message|msg|utterance|utt|turn|line|sort)_?)?(index|idx|seq|sequence|order|number|no)"
)
# As pandas writes a duration.
DAYS_AND_CLOCK = re.compile(r"(\d{1,6}) days?,? (\d\d?):(\d\d):(\d\d(?:\.\d+)?)")
THOUSANDS = re.compile(r"\d{1,3}(,\d{3})+")
HAS_A_MONTH = re.compile(r"(?=.*[A-Z][a-z]{2})(?=.*\d{4}).{10,40}")


def number_in(value: object) -> float | None:
    try:
        return parse_number("turn", value)
    except BadRecord:
        return None


def sort_keys(values: list[object]) -> list[Keys]:
    """Returns each way to read the values as numbers or times. 3/4/2024 has two, and a word has none."""
    texts = list(map(str, values))
    comma = "" if all(THOUSANDS.fullmatch(text) for text in texts if "," in text) else "."
    if None not in (numbers := [number_in(text.replace(",", comma)) for text in texts]):
        return [[(each or 0,) for each in numbers]]
    if all(durations := list(map(DAYS_AND_CLOCK.fullmatch, texts))):
        return [[tuple(map(float, each.groups())) for each in durations if each]]
    if not all(map(is_time, texts)):
        with suppress(ValueError, OverflowError):
            if all(map(HAS_A_MONTH.fullmatch, texts)):
                return [[parser.parse(text, ignoretz=True).timetuple()[:6] for text in texts]]
        return []
    with suppress(ValueError, OverflowError):
        times = map(datetime.fromisoformat, texts)
        return [[(each.replace(tzinfo=each.tzinfo or UTC).timestamp(),) for each in times]]
    readings = [[time_key(text, day_first) for text in texts] for day_first in (True, False)]
    return [keys for keys in readings if all(key[1] <= 12 for key in keys)]


def time_key(text: str, day_first: bool) -> tuple[float, ...]:
    date = re.search(DATE, text) if not re.match(r"\W?\d+:", text) else None
    parts = [int(each) for each in re.findall(r"\d+", date[0])] if date else [0, 0, 0]
    year, month, day = parts if parts[0] > 31 else parts[::-1] if day_first else [parts[2], *parts[:2]]
    clock = [float(each) for each in re.findall(r"\d+(?:\.\d+$)?", text[date.end() if date else 0 :])]
    if clock and (half := re.search(r"([ap])\.?\s?m", text.lower())):
        clock[0] = clock[0] % 12 + 12 * (half[1] == "p")
    # Minutes and seconds alone come before a time that has hours too.
    return (year, month, day, 0 if date else len(clock), *clock)


def order_by(values: list[object], heading: str) -> list[int]:
    """Returns the turns' places in the order of these values. Equal ones stay as they are."""
    orders = {tuple(sorted(range(len(keys)), key=keys.__getitem__)) for keys in sort_keys(values)}
    if len(orders) != 1:
        cause = (
            "reads differently with the day or the month first" if orders else "must hold numbers or times"
        )
        raise BadRecord(f"`{heading}` {cause}", in_order(heading))
    return list(orders.pop())


def in_order(heading: str) -> Remedy:
    return Remedy("If the turns are one dialogue's, and in order", set_aside=[heading])


def counters_in(dialogues: Iterable[list[Record]], headings: dict[str, str]) -> set[str]:
    """Finds the columns whose numbers, in every dialogue, have no gap or all run backwards."""
    looked_at = [rows for rows in islice(dialogues, RECORDS_LOOKED_AT) if rows[1:]]

    def counts(name: str, rows: list[Record]) -> bool:
        numbers = {each: None for row in rows if (each := number_in(row.fields.get(name))) is not None}
        return len(numbers) == len(rows) and (
            max(numbers) - min(numbers) == len(rows) - 1 or list(numbers) == sorted(numbers, reverse=True)
        )

    names = list(headings)[:MOST_COLUMNS] if any(rows[2:] for rows in looked_at) else []
    free = (name for name in names if name and name not in {*usual.TEXT, *usual.SPEAKER})
    return {name for name in free if all(counts(name, rows) for rows in looked_at)}


def check_order(turns: list[Fields], headings: dict[str, str], reading: Reading) -> None:
    """Refuses turns that their own numbers or times say are out of order, as where the newest comes first.

    Times under an unusual name may be about something else, so they count only if they all run backwards.
    Numbers under one may be the rows' own, so they can speak against the order, but not for it.
    """
    against = []
    for name in list(headings)[:MOST_COLUMNS] if turns[1:] else ():
        is_usual = name in usual.TURN_NUMBER or MAY_BE_A_TIME.fullmatch(name)
        may_count = not is_usual and (name in reading.counters or MAY_COUNT.fullmatch(name))
        if field_name(headings[name]) in reading.options.aside or not (
            is_usual or may_count or is_time(turns[0].get(name))
        ):
            continue
        values = [value for each in turns if (value := each.get(name)) not in (None, "")]
        fewest = len(turns) if may_count else 2
        readings = [keys for keys in sort_keys(values) if len(set(keys)) >= fewest]
        if any(keys == sorted(keys) for keys in readings):
            if not may_count:
                return
        elif any(is_usual or may_count or keys == sorted(keys, reverse=True) for keys in readings):
            against.append(headings[name])
    if against:
        raise BadRecord(
            f"by `{against[0]}`, its turns are out of order",
            mapping_remedy("To sort them by that", turn=against[0]),
            Remedy("If they are in order", set_aside=against),
        )


def messages_in_order(messages: list[Fields], headings: dict[str, str], reading: Reading) -> list[Fields]:
    if reading.options.maps("turn") and "turn" in headings:
        return [messages[n] for n in order_by([each.get("turn") for each in messages], headings["turn"])]
    if not reading.is_ordered:
        check_order(messages, headings, reading)
    return messages


def rows_in_order(
    rows: list[Record], headings: dict[str, str], who: str, text: str, reading: Reading
) -> tuple[list[Record], str]:
    """Sorts the rows by their turn numbers. Returns them, and the column of numbers if that has done."""
    turn = first_of([*usual.TURN_NUMBER, "turns"], headings)
    values = [row.fields.get(turn) for row in rows]
    numbers = list(map(number_in, values))
    if turn == "turn" and (is_time(values[0]) or MAY_BE_A_TIME.fullmatch(field_name(headings[turn]))):
        return [rows[n] for n in order_by(values, headings[turn])], ""
    is_count = turn == "turns" and len(set(numbers)) == 1
    is_blank = not turn or all(each in (None, "") for each in values)
    if is_count or is_blank or (turn != "turn" and None in numbers):
        check_order([row.fields for row in rows], headings, reading)
        return rows, ""
    # A turn can have a row for each annotator, and the two turns of an exchange can share a number.
    turns: dict[tuple[float | None, str], Record] = {}
    for number, row in zip(numbers, rows, strict=True):
        first = turns.setdefault((number, str(row.fields.get(who))), row)
        if number is None or first.fields.get(text) != row.fields.get(text):
            raise unnumbered(headings[turn], row)
    in_rows = [number or 0 for number, _ in turns]
    if len(set(in_rows)) < len(in_rows) and in_rows != sorted(in_rows):
        raise unnumbered(headings[turn], rows[0])
    reading.remarks.left_out("rows that repeat a turn, which is taken from its first", len(rows) - len(turns))
    return [turns[key] for key in sorted(turns, key=lambda key: key[0] or 0)], turn


def unnumbered(heading: str, row: Record) -> BadRecord:
    return BadRecord(
        f"`{heading}` must give each of a dialogue's turns a number of its own ({row.place})",
        Remedy("If a dialogue ends where its id changes, or its numbers start again", format="runs"),
        in_order(heading),
    )
