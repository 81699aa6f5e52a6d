"""Finds a table's header, and gives each row below it as named cells."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from collection.lib.errors import ReflectError
from collection.loading.options import FIELD, ReadOptions
from collection.loading.sheets import Row

ROWS_ABOVE_HEADER = 20
DIALOGUE_HEADER = "`speaker` and one of `turn_1`, `turns` or `text`"
TEXT_COLUMNS = {"turns", "turn_1", "text", "messages", "dialogue"}
BATCH_RESULT_COLUMNS = {"workerid", "assignmentid"}


@dataclass
class Table:
    names: list[str]
    rows: Iterator[Row]

    @property
    def holds_batch_results(self) -> bool:
        return set(self.names) >= BATCH_RESULT_COLUMNS

    def named_rows(self, options: ReadOptions) -> Iterator[tuple[str, dict[str, str]]]:
        for place, cells in self.rows:
            cells = [cell.replace("\r\n", "\n").replace("\r", "\n").strip() for cell in cells]
            if any(cells[len(self.names) :]):
                raise ReflectError(f"{place}: it has more cells than the header; is a comma left unquoted?")
            repeats_header = (
                cells
                and options.name_of(cells[0][:200]) == self.names[0]
                and names_in(cells, options) == self.names
            )
            if any(cells) and not repeats_header:
                yield place, dict(zip(self.names, cells, strict=False))


def names_in(cells: list[str], options: ReadOptions) -> list[str]:
    names = [options.name_of(cell[:200]) for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def heads_dialogues(names: list[str]) -> bool:
    known = {name for name in names if FIELD.fullmatch(name)} - {"response", "dimension"}
    holds_dialogues = known & TEXT_COLUMNS and (len(known) > 1 or "messages" in known)
    return bool(holds_dialogues) or set(names) >= BATCH_RESULT_COLUMNS


def find_table(
    readings: Iterator[Iterator[Row]],
    options: ReadOptions,
    is_header: Callable[[list[str]], bool] = heads_dialogues,
    expected: str = DIALOGUE_HEADER,
) -> Table:
    tables, widest = [], list[str]()
    for rows in readings:
        with suppress(ReflectError):  # As under the wrong delimiter.
            for _, cells in islice(rows, ROWS_ABOVE_HEADER + 1):
                if is_header(names := names_in(cells, options)):
                    tables.append(Table(names, rows))
                    break
                widest = max(widest, [cell[:30] for cell in cells if cell.strip()][:12], key=len)
    if len(tables) > 1:
        raise ReflectError("more than one sheet holds dialogues; save each as a file of its own")
    if not tables:
        found = ", ".join(widest) or "nothing"
        raise ReflectError(
            f"no header names {expected} (found: {found}). Map your own with --column FIELD=NAME"
        )
    return checked(tables[0], options)


def checked(table: Table, options: ReadOptions) -> Table:
    for name, count in Counter(table.names).items():
        if count > 1 and FIELD.fullmatch(name):
            raise ReflectError(f"two columns are named `{name}`")
    for theirs, ours in options.columns.items():
        # MTurk's Crowd HTML forms keep all answers inside one cell.
        if ours not in table.names and "answer_taskanswers" not in table.names:
            raise ReflectError(f"there is no column `{theirs}` to map to `{ours}`")
    return table
