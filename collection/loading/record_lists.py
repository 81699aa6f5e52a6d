"""Lists that keep a file's records on disk, so that a large file needs little memory."""

import pickle
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from os import SEEK_END
from tempfile import SpooledTemporaryFile
from typing import Any, Generic, TypeVar

from collection.lib.chunks import in_chunks
from collection.loading.records import DialogueRecord

Item = TypeVar("Item")
BYTES_IN_MEMORY = 4_000_000
RECORDS_PER_PAGE = 500


class Spool:
    """A temporary file without a name, which goes when the last list in it does."""

    def __init__(self) -> None:
        self.file = SpooledTemporaryFile(BYTES_IN_MEMORY)  # noqa: SIM115 - the next line closes it.
        weakref.finalize(self, self.file.close)

    def write(self, record: object) -> int:
        offset = self.file.seek(0, SEEK_END)
        self.file.write(pickle.dumps(record))
        return offset

    def read(self, offset: int) -> Any:
        self.file.seek(offset)
        return pickle.load(self.file)


class Spooled(Generic[Item]):
    def __init__(self, records: Iterable[Item] = (), spool: Spool | None = None) -> None:
        self.spool = spool or Spool()
        self.offsets = array("q", map(self.spool.write, records))

    def __len__(self) -> int:
        return len(self.offsets)

    def __iter__(self) -> Iterator[Item]:
        return map(self.spool.read, self.offsets)

    def __getitem__(self, index: int) -> Item:
        record: Item = self.spool.read(self.offsets[index])
        return record

    def append(self, record: Item) -> None:
        self.offsets.append(self.spool.write(record))

    def first(self, count: int) -> list[Item]:
        return list(map(self.spool.read, self.offsets[:count]))

    def where(self, is_wanted: Callable[[Item], object]) -> "Spooled[Item]":
        return self.changed(lambda record: record if is_wanted(record) else None)

    def changed(self, change: Callable[[Item], Item | None]) -> "Spooled[Item]":
        """Lists what `change` makes of each record. It copies only those that are changed."""
        result = Spooled[Item](spool=self.spool)
        for offset, record in zip(self.offsets, self, strict=True):
            if new := change(record):
                result.offsets.append(offset if new is record else self.spool.write(new))
        return result


Records = Spooled[DialogueRecord]


class Paged(Generic[Item]):
    """Records that are only ever read in order, which is several times as fast a page at a time."""

    def __init__(self, records: Iterable[Item]) -> None:
        self.pages, self.count = Spooled[list[Item]](), 0
        for page in in_chunks(records, RECORDS_PER_PAGE):
            self.pages.append(page)
            self.count += len(page)

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Item]:
        return chain.from_iterable(self.pages)
