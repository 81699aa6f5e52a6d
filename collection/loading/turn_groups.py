"""Tells apart the dialogues of a file that has a turn in each row."""

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, islice

from collection.lib.errors import ReflectError, Remedy
from collection.loading import candidates
from collection.loading import usual_names as usual
from collection.loading.chat_templates import is_templated
from collection.loading.containers import Record
from collection.loading.layouts import MISSING
from collection.loading.options import mapping_remedy
from collection.loading.reading import Reading
from collection.loading.record_lists import Paged, Spooled
from collection.loading.records import number_as_text
from collection.loading.turn_order import number_in
from collection.loading.usual_names import first_of

ONE_DIALOGUE = Remedy("If the file is one dialogue", one_dialogue=True)
NAMES_A_GROUP = re.compile(
    r"(participant|subject|worker|user|file)(_?(id|name))?|(prolific_)?pid|split|subset"
)
Group = tuple[str, list[Record]]  # A dialogue's id and rows.


def dialogue_groups(records: Iterable[Record], id_name: str, reading: Reading) -> Spooled[Group]:
    """Groups rows by dialogue. It goes through them several times."""
    named, turn = reading.options.format, first_of(usual.TURN_NUMBER, names_in(records))
    runs = Spooled(runs_in(records, id_name, turn, reading))
    if named in {"runs", "blocks"}:
        numbered = ((f"{name}/{n}", rows) for n, (name, rows) in enumerate(runs, start=1))
        return runs if id_name else Spooled(numbered)
    if not (turn or named or reading.options.one_dialogue):
        check_blocks(runs)
    if len(counts := Counter(name for name, _ in runs)) == len(runs):
        return runs
    # Turn numbers show whether such rows belong together, and are checked later.
    if not turn and named != "plain":
        [(name, _)] = counts.most_common(1)
        raise ReflectError(
            f"the id {name[:200]} comes back after other ids",
            Remedy("If its rows belong together", format="plain"),
            Remedy("If a dialogue ends where the id changes", format="runs"),
        )
    places = {name: array("i") for name in counts}
    for place, (name, _) in enumerate(runs):
        places[name].append(place)
    return Spooled((name, [row for each in own for row in runs[each][1]]) for name, own in places.items())


def composed(value: object) -> str:
    """An accent can be saved as part of its letter, or apart from it."""
    return unicodedata.normalize("NFC", str(value))


def names_in(rows: Iterable[Record]) -> list[str]:
    """Names the first row's fields."""
    return next((list(row.fields) for row in rows), [])


def runs_in(records: Iterable[Record], id_name: str, turn: str, reading: Reading) -> Iterator[Group]:
    """Yields each stretch of one dialogue's rows. A blank id, as under a merged cell, continues a stretch."""
    named, current = reading.options.format, "" if id_name else reading.file_id
    rivals = rivals_of(id_name, records, reading) if named == "runs" else []
    run: Group = (current, [])
    spellings, last, last_part = dict[str, str](), None, None
    for record in records:
        given = record.fields.get(id_name) if id_name else None
        current = current if given in (None, "") else str(number_as_text(given))
        if not current.isascii():
            current = spellings.setdefault(composed(current), current)
        number = number_in(record.fields.get(turn)) if turn and named == "runs" else None
        part = [each for name in rivals if (each := record.fields.get(name)) not in (None, "")] or last_part
        starts_again = part != last_part or (number is not None and last is not None and number < last)
        if run[0] != current or starts_again or (named == "blocks" and record.follows_gap):
            if run[1]:
                yield run
            run = (current, [])
        run[1].append(record)
        last, last_part = number, part
    if run[1]:
        yield run


def has_blocks(rows: list[Record]) -> bool:
    """Whether gaps divide the rows. A gap after every row is only double spacing."""
    return sum(not is_gap for is_gap, _ in groupby(rows[1:], lambda row: row.follows_gap)) > 1


def check_blocks(runs: Spooled[Group]) -> None:
    """Refuses a gap among the rows of one id, where a gap is what ends each other dialogue."""
    divided = [name for name, rows in runs if has_blocks(rows)]
    if divided and len(runs) > 1 and all(rows[0].follows_gap for _, rows in islice(runs, 1, None)):
        raise ReflectError(
            f"a blank row ends each dialogue, and one stands among the rows of {divided[0][:200]}",
            Remedy("If that id has several dialogues", format="blocks"),
            Remedy("If its rows belong together", format="plain"),
        )


def check_gaps(rows: list[Record]) -> None:
    if has_blocks(rows):
        raise ReflectError(
            "blank rows or a second header may stand between its dialogues",
            Remedy("If they do", format="blocks"),
            ONE_DIALOGUE,
        )


def rivals_of(id_name: str, rows: Iterable[Record], reading: Reading) -> list[str]:
    """Finds the columns that may tell dialogues apart beside the id.

    A plain `id` may be a person's, beside a `session`. Any id may count from 1 for each `participant`, which
    is the speaker instead unless most of its stretches have two speakers.
    """
    names = names_in(rows) if id_name else []
    is_plain, who = id_name == "id" and not reading.options.maps("id"), first_of(usual.SPEAKER, names)

    def has_talks(name: str) -> bool:
        stretches = groupby((row.fields for row in rows), lambda row: (row.get(id_name), row.get(name)))
        are_talks = [len({str(row.get(who)) for row in stretch}) > 1 for _, stretch in stretches]
        return 2 * sum(are_talks) > len(are_talks)

    return [
        name
        for name in names
        if (is_plain and candidates.NAMES_A_DIALOGUE.fullmatch(name) and name != "channel")
        or (who and NAMES_A_GROUP.fullmatch(name) and has_talks(name))
    ]


def check_rival(rows: Iterable[Record], headings: dict[str, str], id_name: str, name: str) -> None:
    """Refuses a column that divides an id's rows, or that joins several where nobody is named."""
    given = ((row.fields.get(id_name), row.fields.get(name)) for row in rows)
    pairs = {
        (str(one), str(other)) for one, other in given if one not in (None, "") and other not in (None, "")
    }
    ids, values = ({pair[side] for pair in pairs} for side in (0, 1))
    own, other = headings[id_name], headings[name]
    if len(pairs) > len(ids) and (len(pairs) > len(values) or NAMES_A_GROUP.fullmatch(name)):
        remedy = Remedy("If a dialogue ends where either changes", format="runs")
    elif len(pairs) > len(ids):
        remedy = mapping_remedy(f"If {other} does", id=other)
    elif 1 < len(values) < len(ids) and not first_of(usual.SPEAKER, headings):
        remedy = mapping_remedy(f"If {other} does, and {own} is the speaker", id=other, speaker=own)
    else:
        return
    problem = f"both `{own}` and `{other}` may tell its dialogues apart"
    raise ReflectError(problem, remedy, Remedy(f"If {own} alone does", set_aside=[other]))


def check_ids(rows: Paged[Record], headings: dict[str, str], id_name: str, reading: Reading) -> None:
    """Refuses rows that may not be turns, or whose dialogues can't be told apart."""
    are_apart = id_name and len({composed(each.fields.get(id_name)) for each in rows}) == len(rows)
    for row in rows if id_name and reading.options.format != "plain" else ():
        if (given := row.fields.get(id_name)) and str(given) in MISSING:
            raise ReflectError(
                f"{row.place}: `{headings[id_name]}` is {given}, which may stand for a blank; fill it in",
                Remedy("If that is a dialogue's id", format="plain"),
            )
    if reading.options.format in {"runs", "blocks"}:
        return
    if id_name and not are_apart:
        for name in rivals_of(id_name, rows, reading):
            check_rival(rows, headings, id_name, name)
    else:
        check_ungrouped(list(rows), headings, id_name, reading)


def check_ungrouped(rows: list[Record], headings: dict[str, str], id_name: str, reading: Reading) -> None:
    """Checks rows that have no id, or of which each has its own."""
    values = [each.fields for each in rows]
    text = first_of(usual.TEXT, headings)
    is_chat = any(is_templated(each.get(text)) for each in values[:1])
    if len(rows) < 2 and (first_of(usual.SPEAKER, headings) or not is_chat):
        return
    read = {first_of(each, headings) for each in (usual.TEXT, usual.SPEAKER, usual.TURN_NUMBER)}
    others = [each for each in headings.items() if each[0] not in {*read, "", "base_turn"}]
    free = [each for each in others if each[0] in {*usual.TURNS} or each[0] not in usual.ALL]
    by_id = candidates.id_remedies(values, free[: candidates.MOST_COLUMNS])
    fields = f"Its fields are: {', '.join(headings.values())}."
    if not first_of(usual.SPEAKER, headings):
        own = {headings[text]: [each.get(text) for each in values[: candidates.RECORDS_LOOKED_AT]]}
        whole = [] if reading.options.maps("text") else candidates.text_remedies(own, ["turns", "prompt"])
        columns = candidates.columns_of(values, dict(others), reading.options)
        likely = candidates.speaker_columns(columns) or candidates.repeating_columns(columns)
        remedies = [*candidates.speaker_remedies(likely), *by_id] or [*whole, ONE_DIALOGUE]
        raise ReflectError(f"its rows may be dialogues, turns or prompts. {fields}", *remedies)
    if id_name and str(values[0].get(text)).startswith(("['", '["')):
        remedy = mapping_remedy("If each is a whole dialogue", turns=headings[text])
        raise ReflectError(f"`{headings[text]}` holds lists", remedy, ONE_DIALOGUE)
    if by_id or (id_name and not {"context", "base_turn"} & headings.keys()):
        raise ReflectError(f"no field tells its dialogues apart. {fields}", *by_id, ONE_DIALOGUE)
    if not id_name:
        check_gaps(rows)
