"""Finds a table's header, and gives each row below it as named cells."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from collection.lib.errors import ReflectError
from collection.loading import usual_names
from collection.loading.options import FIELD, ReadOptions
from collection.loading.sheets import Row

ROWS_ABOVE_HEADER = 20
DIALOGUE_HEADER = "the turns"
BATCH_RESULT_COLUMNS = {"workerid", "assignmentid"}
TOO_MANY_CELLS = "it has more cells than the header; is a comma left unquoted?"


class NoHeader(ReflectError):
    def __init__(self, message: str, headings: list[str]) -> None:
        super().__init__(message)
        self.headings = headings


@dataclass
class Table:
    names: list[str]
    rows: Iterator[Row]
    headings: list[str]  # As the file spells them.

    def filled_rows(self, options: ReadOptions) -> Iterator[Row]:
        first_heading = self.headings[0].casefold()
        for place, cells in self.rows:
            cells = [cell.replace("\r\n", "\n").replace("\r", "\n").strip() for cell in cells]
            is_like_header = cells and len(cells[0]) < 200 and cells[0].casefold() == first_heading
            if any(cells) and not (is_like_header and names_in(cells, options) == self.names):
                yield Row(place, cells)


def names_in(cells: list[str], options: ReadOptions) -> list[str]:
    names = [options.name_of(cell[:200]) for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def heads_dialogues(names: list[str]) -> int:
    """Counts the known names, if any of them is one for text."""
    known = set(names) & (usual_names.ALL | BATCH_RESULT_COLUMNS)
    return len(known) if known & usual_names.HOLDS_TEXT or known >= BATCH_RESULT_COLUMNS else 0


def find_table(
    readings: Iterator[Iterator[Row]],
    options: ReadOptions,
    is_header: Callable[[list[str]], int],
    expected: str,
) -> Table:
    """Takes the row that is most like a header, under any delimiter or on any sheet."""
    found: list[tuple[tuple[int, int], str, Table]] = []
    widest: list[str] = []
    for rows in readings:
        top, rest = first_rows(rows)
        ranks = [(is_header(names := names_in(row.cells, options)), len(names)) for row in top]
        filled = ([cell.strip() for cell in row.cells if cell.strip()] for row in top[:3])
        widest = max([widest, *filled], key=len)
        if any(known for known, _ in ranks):
            at = ranks.index(max(ranks, key=lambda rank: (rank[0], rank[1] > 1)))
            cells, sheet = top[at].cells, top[at].place.rpartition(", row")[0]
            table = Table(names_in(cells, options), chain(top[at + 1 :], rest), list(map(str.strip, cells)))
            found.append((ranks[at], sheet, table))
    if not found:
        listed = ", ".join(cell[:30] for cell in widest[:30]) or "nothing"
        raise NoHeader(f"no header names {expected} (found: {listed})", widest)
    if len({sheet for (_, width), sheet, _ in found if width > 1}) > 1:
        raise ReflectError("more than one sheet holds dialogues; save each as a file of its own")
    return checked(max(found, key=lambda each: each[0])[2], options)


def first_rows(rows: Iterator[Row]) -> tuple[list[Row], Iterator[Row]]:
    """Splits off the first rows. Their fault, as under a wrong delimiter, is raised if the rest are read."""
    top: list[Row] = []
    try:
        top.extend(islice(rows, ROWS_ABOVE_HEADER + 1))
    except ReflectError as error:
        return top, failing(error)
    return top, rows


def failing(error: ReflectError) -> Iterator[Row]:
    raise error
    yield


def checked(table: Table, options: ReadOptions) -> Table:
    for name, count in Counter(table.names).items():
        if count > 1 and FIELD.fullmatch(name):
            raise ReflectError(f"two columns are named `{name}`")
    # Messages in a cell have names of their own, and so have the answers of MTurk's Crowd HTML forms.
    inner = {"speaker", "text"} if set(table.names) & set(usual_names.TURNS) else set()
    for theirs, ours in options.renames.items():
        if ours not in {*table.names, *inner} and "answer_taskanswers" not in table.names:
            raise ReflectError(
                f"there is no column `{theirs}` to map to `{ours}` (found: {', '.join(table.headings[:30])})"
            )
    return table
