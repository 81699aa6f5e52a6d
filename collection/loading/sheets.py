"""The rows of a CSV, TSV or xlsx file, as text."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from itertools import dropwhile
from typing import Any, NamedTuple

from collection.lib.errors import ReflectError
from collection.loading.limits import BYTES_PER_VALUE, check_unpacked
from collection.loading.reading import Remarks
from collection.loading.text_files import Text

DELIMITERS = ",;\t|"
MAX_ROWS = 1_048_576  # Excel's own limit.
LINE_END = re.compile(r"\r\n?|\n")
csv.field_size_limit(20_000_000)


class Row(NamedTuple):
    place: str
    cells: list[str]


def csv_readings(text: Text) -> Iterator[Iterator[Row]]:
    """Yields the file's rows under each delimiter. The one that gives a known header is the right one."""
    for delimiter in DELIMITERS:
        is_plain = (
            delimiter == "\t" and b'"' in text.utf8 and has_even_tabs(text) and not is_quoted(text, "\t")
        )
        yield csv_rows(text, delimiter, quoted=not is_plain)


def has_even_tabs(text: Text) -> bool:
    """Whether each line below any title has as many tabs as the others, and so is a row."""
    counts = (line.count("\t") for line in text.open() if line.strip())
    return len(set(dropwhile(lambda count: not count, counts))) == 1


def is_quoted(text: Text, delimiter: str) -> bool:
    """Whether quotation marks can be CSV's own in a file that has a row on each line."""
    try:
        return not any(LINE_END.search("".join(row.cells)) for row in csv_rows(text, delimiter))
    except ReflectError:
        return False


def csv_rows(text: Text, delimiter: str, *, quoted: bool = True) -> Iterator[Row]:
    reader = csv.reader(
        text.open(),
        delimiter=delimiter,
        quotechar='"' if quoted else None,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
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


def xlsx_readings(content: bytes, remarks: Remarks) -> Iterator[Iterator[Row]]:
    """Yields the rows of each visible sheet."""
    import openpyxl  # Web processes have no use for its memory.

    try:
        check_unpacked(sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except ReflectError:
        raise
    except Exception as error:  # A damaged workbook can fail in the zip, the XML or the model.
        raise ReflectError(f"it is not a readable xlsx workbook ({error})") from error
    size = 0

    def rows_of(sheet: Any) -> Iterator[Row]:
        # A workbook stores a repeated text once, and a row's blanks not at all.
        nonlocal size
        for row in sheet_rows(sheet):
            size += sum(len(cell.encode(errors="replace")) or BYTES_PER_VALUE for cell in row.cells)
            check_unpacked(size)
            yield row

    for sheet in workbook.worksheets:
        if sheet.sheet_state == "visible":
            yield rows_of(sheet)
        else:
            remarks.left_out(f"the hidden sheet {sheet.title}")


def sheet_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Other programs often state a wrong size.
    try:
        for number, cells in enumerate(sheet.iter_rows(max_row=MAX_ROWS), start=1):
            yield Row(f"sheet {sheet.title}, row {number}", list(map(cell_text, cells)))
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
