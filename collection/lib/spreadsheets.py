import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from collection.lib.errors import ReflectError

XLSX_ROWS = 1_048_576
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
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
    """Returns the number of rows."""
    from openpyxl import Workbook  # Web processes seldom need its memory.
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Reflect")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", value))
        text.data_type = "s"  # Never a formula or an error value.
        return text

    count = 0
    for count, row in enumerate(rows, start=1):
        if count > XLSX_ROWS:
            raise ReflectError(f"A sheet holds at most {XLSX_ROWS:,} rows. Export to .csv or .jsonl.")
        sheet.append([cell(value) for value in row])
    workbook.save(file)
    return count
