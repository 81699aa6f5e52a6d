"""Brings the figures and file lists of an edited data set card up to date, and leaves the rest as it is."""

import re
from itertools import groupby
from typing import NamedTuple

HEADER = re.compile(r"\A\s*---[ \t]*\n(.*?\n)---[ \t]*\n", re.DOTALL)
GENERATED_KEYS = ["configs", "dataset_info"]
BY_A_MACHINE = "- machine-generated\n"
BLANK = "**[To fill in]**"
BORDER = re.compile(r"(?<!\\)\|")
# The labels of generated rows that a later export may not have.
PASSING_ROW = re.compile(r"train|validation|test|In no split|`\w+`|(Inferences|Drafts) by .+")
# A table under another heading is still known as ours by this many of its labels.
LABELS_THAT_TELL = 4
BATCH = re.compile(r"[-*] ([\w ]+), ([\d,]+ assignments?): .*")
NOTICE = re.compile(r"^(\*\*[^*\n]+\.\*\*).*", re.MULTILINE)


class Table(NamedTuple):
    heading: str
    start: int  # The number of its first row's line.
    rows: list[list[str]]  # Each is a line split at its borders, so its label and value are cells 1 and 2.

    @property
    def labels(self) -> list[str]:
        return [row[1].strip() for row in self.rows]


def updated_card(edited: str, fresh: str) -> str:
    (header, body), (fresh_header, fresh_body) = parted(edited), parted(fresh)
    lines, fresh_lines = body.splitlines(), fresh_body.splitlines()
    for table in tables_in(fresh_lines):
        update_table(lines, table)
    update_batches(lines, fresh_lines)
    for notice in NOTICE.finditer(fresh_body):  # These say that some of the data is not what it may seem.
        if notice[1] not in body:
            below_title = next((n + 1 for n, line in enumerate(lines) if line.startswith("# ")), 0)
            lines[below_title:below_title] = ["", notice[0], ""]
    return f"---\n{updated_header(header or fresh_header, fresh_header)}---\n" + "\n".join([*lines, ""])


def parted(card: str) -> tuple[str, str]:
    """The card's YAML header, and its Markdown."""
    return (found[1], card[found.end() :]) if (found := HEADER.match(card)) else ("", card)


def entry(header: str, key: str) -> str:
    """The lines of one of the header's keys. Parsing and writing the YAML would drop its comments."""
    found = re.search(rf"^{key}:.*\n(?:(?:\n|#.*\n)*[ -].*\n)*", header, re.MULTILINE)
    return found[0] if found else ""


def updated_header(header: str, fresh: str) -> str:
    for key in GENERATED_KEYS:
        old, new = entry(header, key), entry(fresh, key)
        header = header.replace(old, new, 1) if old else header + new
    if not entry(header, "language"):
        header += entry(fresh, "language")
    old, new = entry(header, "annotations_creators"), entry(fresh, "annotations_creators")
    if old and BY_A_MACHINE in new and BY_A_MACHINE.strip("- \n") not in old:
        header = header.replace(old, new, 1)
    return header


def tables_in(lines: list[str]) -> list[Table]:
    tables, heading = [], ""
    for is_table, run in groupby(enumerate(lines), key=lambda each: len(BORDER.findall(each[1])) > 2):
        numbers, texts = zip(*run, strict=True)
        if is_table:
            tables.append(Table(heading, numbers[0] + 2, [BORDER.split(text) for text in texts[2:]]))
        else:
            heading = next((text for text in texts[::-1] if text.startswith("#")), heading)
    return tables


def update_table(lines: list[str], fresh: Table) -> None:
    """Updates the card's copy of a generated table. Rows and columns that were added to it stay."""

    def shared(table: Table) -> int:
        count = len(set(table.labels) & set(fresh.labels))
        return count if table.heading == fresh.heading or count >= LABELS_THAT_TELL else 0

    if (table := max(filter(shared, tables_in(lines)), key=shared, default=None)) is None:
        return
    rows = [
        row
        for label, row in zip(table.labels, table.rows, strict=True)
        if label in fresh.labels or not PASSING_ROW.fullmatch(label)
    ]
    place = 0
    for label, fresh_row in zip(fresh.labels, fresh.rows, strict=True):
        place = next((n for n, row in enumerate(rows) if row[1].strip() == label), place)
        if place == len(rows) or rows[place][1].strip() != label:
            rows.insert(place, fresh_row)
        elif not (label.startswith("`") or still_holds(rows[place][2].strip(), fresh_row[2].strip())):
            rows[place][2] = fresh_row[2]  # A field's meaning, which is no figure, stays as it was worded.
        place += 1
    lines[table.start : table.start + len(table.rows)] = ["|".join(row) for row in rows]


def still_holds(written: str, value: str) -> bool:
    """Whether a cell has the value, perhaps with a remark after it, or says what the data can't."""
    return value == BLANK or f"{written} ".startswith(f"{value} ")


def update_batches(lines: list[str], fresh: list[str]) -> None:
    """Updates each batch's count of assignments, and lists the batches that are new.

    A line is known by its stage and terms or, where those were reworded, by its stage and order.
    """
    listed = {n: found for n, line in enumerate(lines) if (found := BATCH.fullmatch(line))}
    if not listed:
        return
    end, batches = max(listed) + 1, [found for line in fresh if (found := BATCH.fullmatch(line))]
    for by_terms in (True, False):
        for batch in list(batches):
            terms = batch[0][batch.end(2) :] if by_terms else ""
            alike = (n for n, old in listed.items() if old[1] == batch[1] and terms in old[0])
            if (number := next(alike, None)) is not None:
                lines[number] = lines[number].replace(listed.pop(number)[2], batch[2], 1)
                batches.remove(batch)
    lines[end:end] = [batch[0] for batch in batches]
