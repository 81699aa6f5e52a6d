"""The rows of a CSV, TSV or xlsx file, as text."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from collection.lib.errors import ReflectError

DELIMITERS = ",;\t|"
MAX_UNPACKED_MEGABYTES = 200
MAX_COLUMNS = 1_000
MAX_ROWS = 1_048_576  # Excel's own limit.
csv.field_size_limit(20_000_000)


class Row(NamedTuple):
    place: str
    cells: list[str]


def csv_readings(text: str) -> Iterator[Iterator[Row]]:
    """Yields the file's rows under each delimiter. The one that gives a known header is the right one."""
    for delimiter in DELIMITERS:
        yield csv_rows(text, delimiter)


def csv_rows(text: str, delimiter: str) -> Iterator[Row]:
    file = io.StringIO(text, newline="")
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = row = 1
    try:
        for cells in reader:
            yield Row(place_of(row, line), cells)
            line, row = reader.line_num + 1, row + 1
    except csv.Error as error:
        problem = f"a quotation mark is unmatched, or a cell is too long ({error})"
        raise ReflectError(f"{place_of(row, line)}: {problem}") from error


def place_of(row: int, line: int) -> str:
    """Names a row's place. After a cell with a line break, a spreadsheet's rows and a file's lines differ."""
    return f"line {line}" if row == line else f"row {row} (line {line} of the file)"


def xlsx_readings(content: bytes) -> Iterator[Iterator[Row]]:
    """Yields the rows of each visible sheet."""
    import openpyxl  # Web processes have no use for its memory.

    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if unpacked > MAX_UNPACKED_MEGABYTES * 1_000_000:
            raise ReflectError(
                f"it unpacks to more than {MAX_UNPACKED_MEGABYTES} MB; split it, or save it as CSV"
            )
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except ReflectError:
        raise
    except Exception as error:  # A damaged workbook can fail in the zip, the XML or the model.
        raise ReflectError(f"it is not a readable xlsx workbook ({error})") from error
    for sheet in workbook.worksheets:
        if sheet.sheet_state == "visible":
            yield sheet_rows(sheet)


def sheet_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Other programs often state a wrong size.
    try:
        for number, cells in enumerate(sheet.iter_rows(max_row=MAX_ROWS), start=1):
            yield Row(f"sheet {sheet.title}, row {number}", [cell_text(cell) for cell in cells[:MAX_COLUMNS]])
    except Exception as error:
        raise ReflectError(f"sheet {sheet.title} is damaged ({error})") from error


def cell_text(cell: Any) -> str:
    """Returns what the cell shows: the number 7 in the format 000 is the id 007."""
    value = cell.value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:  # Excel rounds a larger one.
        value = int(value)
    if type(value) is int and re.fullmatch("0+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    # Excel writes a carriage return as this escape, and openpyxl leaves it.
    return "" if value is None else str(value).replace("_x000D_", "\r")
