import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from collection.lib.errors import ReflectError

XLSX_ROWS = 1_048_576
XLSX_CELL_LENGTH = 32_767
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Excel would take such an underscore for the start of a character's code, so it gets a code too.
NEEDS_A_CODE = re.compile(NOT_IN_XML.pattern + "|_(?=x[0-9A-Fa-f]{4}_)")
HOLD_ALL = "Export to .csv or .jsonl, which hold everything."
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_text(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    for row in rows:
        line = io.StringIO()
        csv.writer(line).writerow(map(as_text, row))
        yield line.getvalue()


def write_xlsx(file: BinaryIO, rows: Iterable[Iterable[object]]) -> int:
    """Returns the number of rows. It refuses what a sheet can't hold whole."""
    from openpyxl import Workbook  # Web processes seldom need its memory.
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Reflect")
    sheet.freeze_panes = "A2"

    def cell(value: Any, row: int, column: int) -> Any:
        if not isinstance(value, str):
            return value
        coded = NEEDS_A_CODE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        if len(coded.encode("utf-16-le")) > 2 * XLSX_CELL_LENGTH:  # Excel counts an emoji as two.
            raise ReflectError(
                f"A cell of an xlsx file holds at most {XLSX_CELL_LENGTH:,} characters, which would cut the "
                f"text in row {row:,}, column {column} (“{value[:30]}…”). {HOLD_ALL}"
            )
        text = WriteOnlyCell(sheet, coded)
        text.data_type = "s"  # Never a formula or an error value.
        return text

    count = 0
    try:
        for count, row in enumerate(rows, start=1):
            if count > XLSX_ROWS:
                raise ReflectError(f"A sheet holds at most {XLSX_ROWS:,} rows. {HOLD_ALL}")
            sheet.append([cell(value, count, column) for column, value in enumerate(row, start=1)])
    finally:
        workbook.save(file)  # Only saving removes openpyxl's temporary file, which holds people's text.
    return count
