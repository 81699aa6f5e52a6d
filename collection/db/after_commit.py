"""Work that follows a commit, and is needed once however many rows the transaction changed."""

from collections.abc import Callable
from functools import partial, update_wrapper

from django.db import transaction


def once_after_commit(function: Callable[[int], None], study_id: int, *, robust: bool = False) -> None:
    """Calls the function with the study's key after the commit, unless that call is waiting already."""
    for _savepoints, waiting, *_ in transaction.get_connection().run_on_commit:
        if isinstance(waiting, partial) and (waiting.func, waiting.args) == (function, (study_id,)):
            return
    # Django logs a robust callback's failure under its name, which a bare partial lacks.
    transaction.on_commit(update_wrapper(partial(function, study_id), function), robust=robust)
