"""Parquet files, which declare each column's type, so that no loader has to guess it from the first rows."""

from collections.abc import Iterable
from datetime import datetime
from typing import BinaryIO

from collection.lib.chunks import in_chunks
from quality.export.records import Columns, Record

ROWS_PER_GROUP = 5_000


def write_parquet(file: BinaryIO, columns: Columns, records: Iterable[Record]) -> int:
    """Writes the records a group at a time, and returns how many there were."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    types = {
        "string": pa.string(),
        "list": pa.list_(pa.string()),
        "bool": pa.bool_(),
        "int": pa.int64(),
        "float": pa.float64(),
        "time": pa.timestamp("ms", tz="UTC"),
    }
    schema, count = pa.schema({name: types[kind] for name, kind in columns.items()}), 0
    with ParquetWriter(file, schema) as writer:
        for some in in_chunks(records, ROWS_PER_GROUP):
            cells = {name: [cell(each[name], kind) for each in some] for name, kind in columns.items()}
            writer.write_table(pa.table(cells, schema=schema))
            count += len(some)
    return count


def cell(value: object, kind: str) -> object:
    return datetime.fromisoformat(str(value)) if kind == "time" and value else value
