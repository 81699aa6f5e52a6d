"""Keeps the garbage collector away from objects that stay for as long as the process does."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_for_good() -> Iterator[None]:
    """Wrap it around large imports. Looking for garbage among what they make adds a third to their time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # Our commands freeze at their start. A notebook's objects aren't ours to keep.
        if gc.get_freeze_count():
            gc.freeze()
        if was_enabled:
            gc.enable()
