"""A list of dialogue records that keeps them on disk, so that a large file needs little memory."""

import pickle
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator
from os import SEEK_END
from tempfile import SpooledTemporaryFile

from collection.loading.records import DialogueRecord

BYTES_IN_MEMORY = 4_000_000


class Spool:
    """A temporary file without a name, which goes when the last list in it does."""

    def __init__(self) -> None:
        self.file = SpooledTemporaryFile(BYTES_IN_MEMORY)  # noqa: SIM115 - the next line closes it.
        weakref.finalize(self, self.file.close)

    def write(self, record: DialogueRecord) -> int:
        offset = self.file.seek(0, SEEK_END)
        self.file.write(pickle.dumps(record))
        return offset

    def read(self, offset: int) -> DialogueRecord:
        self.file.seek(offset)
        record: DialogueRecord = pickle.load(self.file)
        return record


class Records:
    def __init__(self, records: Iterable[DialogueRecord] = (), spool: Spool | None = None) -> None:
        self.spool = spool or Spool()
        self.offsets = array("q", map(self.spool.write, records))

    def __len__(self) -> int:
        return len(self.offsets)

    def __iter__(self) -> Iterator[DialogueRecord]:
        return map(self.spool.read, self.offsets)

    def __getitem__(self, index: int) -> DialogueRecord:
        return self.spool.read(self.offsets[index])

    def append(self, record: DialogueRecord) -> None:
        self.offsets.append(self.spool.write(record))

    def first(self, count: int) -> list[DialogueRecord]:
        return list(map(self.spool.read, self.offsets[:count]))

    def where(self, is_wanted: Callable[[DialogueRecord], object]) -> "Records":
        return self.changed(lambda record: record if is_wanted(record) else None)

    def changed(self, change: Callable[[DialogueRecord], DialogueRecord | None]) -> "Records":
        """Lists what `change` makes of each record. It copies only those that are changed."""
        result = Records(spool=self.spool)
        for offset, record in zip(self.offsets, self, strict=True):
            if new := change(record):
                result.offsets.append(offset if new is record else self.spool.write(new))
        return result
