"""Workers' ids from a list with one on each line, or from a table that has a column of them."""

import csv
import io

from collection.lib.errors import ReflectError
from collection.lib.sources import Source
from collection.lib.text import comparable
from collection.loading.containers import bytes_of

ID_COLUMNS = ["participantid", "prolificpid", "workerid", "worker", "id"]


def ids_in(source: Source) -> list[str]:
    content, name = bytes_of(source), source.name
    try:
        text = content.decode("utf-8-sig")
        first_line = text.lstrip().partition("\n")[0]
        delimiter = max(",;\t", key=first_line.count)
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        rows = [row for row in reader if "".join(row).strip()]
    except (UnicodeDecodeError, csv.Error) as error:
        raise ReflectError(f"{name} can't be read as UTF-8 text with an id on each line: {error}") from error
    header = [comparable(cell).replace("_", "") for cell in rows[0]] if rows else []
    if column := next((each for each in ID_COLUMNS if each in header), None):
        index = header.index(column)
        ids = [cell for row in rows[1:] for cell in row[index : index + 1] if cell.strip()]
    elif any("".join(row[1:]).strip() for row in rows):
        raise ReflectError(f"{name} has several columns, and none is named id, worker or Participant id.")
    else:
        ids = [row[0] for row in rows]
    if not ids:
        raise ReflectError(f"{name} holds no id.")
    return ids
