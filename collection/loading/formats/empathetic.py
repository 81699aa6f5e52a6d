"""EmpatheticDialogues. Its `context` is an emotion, its `prompt` is the event, and `_comma_` is a comma."""

from collections.abc import Iterator

from collection.loading.containers import Record, headings_of, rows_of
from collection.loading.options import field_name
from collection.loading.reading import Reading
from collection.loading.sheets import Row, csv_rows, is_quoted
from collection.loading.tables import DIALOGUE_HEADER, find_table, heads_dialogues
from collection.loading.text_files import Text
from collection.models.dialogues import RESPONDER, UNNAMED_SPEAKER

COLUMNS = ["conv_id", "utterance_idx", "context", "prompt", "speaker_idx", "utterance"]
NATIVE_COLUMNS = [*COLUMNS, "selfeval", "tags"]


def is_native(text: str) -> bool:
    return text[:100].lower().startswith(",".join(NATIVE_COLUMNS))


def has_its_columns(records: list[Record]) -> bool:
    return set(map(field_name, headings_of(records).values())) >= set(COLUMNS)


def read_native(text: Text, reading: Reading) -> Iterator[Record]:
    """Its files quote nothing, and their rows can go on past the header with replies to choose from."""

    def rows() -> Iterator[Row]:
        width = text.open().readline().count(",") + 1
        for place, cells in csv_rows(text, ",", quoted=is_quoted(text, ",")):
            reading.remarks.left_out("candidate replies after a row's last column", any(cells[width:]))
            yield Row(place, cells[:width])

    return rows_of(find_table(iter([rows()]), reading, heads_dialogues, DIALOGUE_HEADER), reading)


def read(records: Iterator[Record], reading: Reading) -> Iterator[Record]:
    options, openers = reading.options, dict[str, object]()
    renamed = {} if options.maps("context") else {"context": "emotion", "prompt": "context"}
    for record in records:
        cells = {
            renamed.get(name, name): cell.replace("_comma_", ",") if isinstance(cell, str) else cell
            for name, cell in record.fields.items()
        }
        headings = {
            renamed.get(name, name): renamed.get(name, each) for name, each in record.headings.items()
        }
        if "speaker_idx" in cells and not options.maps("speaker"):
            # The numbers are crowd workers', which would mean nothing as names.
            opener = openers.setdefault(str(cells.get("conv_id", cells.get("id"))), cells["speaker_idx"])
            cells["speaker"] = UNNAMED_SPEAKER if cells["speaker_idx"] == opener else RESPONDER
            headings["speaker"] = "speaker"
        yield Record(record.place, cells, headings, record.is_row, record.problem)
