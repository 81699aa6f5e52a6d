"""A study's workers, and the decisions on them."""

from typing import Any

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
