"""A study's workers, and the decisions on them."""

from typing import Any

from collection.lib.errors import ReflectError
from reflect.calls import api
from reflect.named import Named


class Workers(Named):
    @api
    def workers(self, *, audit: bool = False) -> list[dict[str, Any]]:
        """What `reflect workers --json` prints."""
        from reflect_site.background.jobs import catch_up_on_flags
        from reflect_site.services.workers import workers_data

        catch_up_on_flags(self._row(), audit=audit)
        return workers_data(self._row())

    @api
    def block(self, worker: str, *, undo: bool = False, reason: str = "") -> str:
        """Gives the worker with this id or pseudonym no new task. Returns what the command prints."""
        from reflect_site.services.worker_decisions import NO_REASON, block, worker_called

        return block(worker_called(self._row(), worker), undo=undo, reason=reason or NO_REASON)

    @api
    def exclude(self, worker: str, *, undo: bool = False, reason: str = "") -> str:
        """Leaves all of the worker's work out of the data set. Returns what the command prints."""
        from reflect_site.services.worker_decisions import NO_REASON, exclude, worker_called

        return exclude(worker_called(self._row(), worker), undo=undo, reason=reason or NO_REASON)

    @api
    def erase(self, worker: str, *, yes: bool = False) -> str:
        """Erases the worker's text, and their id once they have been paid. It needs `yes=True`."""
        from reflect_site.services.worker_decisions import erase, erasure_warning, worker_called

        found = worker_called(self._row(), worker)
        if not yes:
            raise ReflectError(f"{erasure_warning(found)} To go on, pass yes=True.")
        return erase(found, typed_pseudonym=found.pseudonym)
