from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
# Databases limit how many parameters a query may have.
IDS_PER_QUERY = 1_000


def in_chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    waiting = iter(items)
    while chunk := list(islice(waiting, size)):
        yield chunk


def in_chunks_by_size(
    items: Iterable[Item], weight: Callable[[Item], tuple[int, int]], most_rows: int, most_size: int
) -> Iterator[list[Item]]:
    """Ends a chunk once its items' rows or sizes, which `weight` gives, reach their limit."""
    chunk, rows, size = [], 0, 0
    for item in items:
        chunk.append(item)
        more_rows, more_size = weight(item)
        rows, size = rows + more_rows, size + more_size
        if rows >= most_rows or size >= most_size:
            yield chunk
            chunk, rows, size = [], 0, 0
    if chunk:
        yield chunk
