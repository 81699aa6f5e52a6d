"""Work that follows a commit, and is needed once however many rows the transaction changed."""

import threading
from collections.abc import Callable

from django.db import transaction

THIS_THREAD = threading.local()


def once_after_commit(function: Callable[[int], None], study_id: int, *, robust: bool = False) -> None:
    """Calls the function with the study's key after the commit, once for all who ask in one transaction."""
    due = vars(THIS_THREAD).setdefault("due", set())
    due.add(call := (function, study_id))

    def call_unless_done() -> None:
        if call in due:
            due.remove(call)
            function(study_id)

    transaction.on_commit(call_unless_done, robust=robust)
