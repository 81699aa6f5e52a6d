"""Takes the bytes of erased rows out of the home's files and the database's."""

import logging
import sqlite3

from django.db import OperationalError, connection

from collection.db.compacting import compacting_steps
from collection.db.process_locks import exclusive
from collection.lib.errors import ReflectError
from collection.models import Scrub
from reflect_site.services.kept_archives import clean_kept_archives

logger = logging.getLogger(__name__)


def request_scrub() -> None:
    """Records that a scrub is due: after the last deletion, and before the work is marked as done."""
    Scrub.objects.create()


def scrub(*, wait: bool = True) -> None:
    """Does the scrubs that are due. One that is held up stays due, and the sweep goes on from that step."""
    if connection.in_atomic_block or not Scrub.objects.exists():
        return
    with exclusive("scrub", wait=wait) as was_free:
        if not (was_free and (latest := Scrub.objects.order_by("pk").last())):
            return
        # The ids are read now, since a request that is committed during the steps needs a scrub of its own.
        served = list(Scrub.objects.filter(pk__lte=latest.pk).values_list("pk", flat=True))
        try:
            for name, step in (compacting_steps() | {"archives": clean_kept_archives}).items():
                if name not in latest.steps_done:
                    step()
                    latest.steps_done.append(name)
                    latest.save()
        except (OperationalError, OSError, ReflectError, sqlite3.Error) as error:
            logger.warning("Erased text is still in a file, and background work will try again. %s", error)
        else:
            Scrub.objects.filter(pk__in=served).delete()


def scrub_note() -> str:
    """Returns a sentence to add to a result while a scrub is due."""
    return " Background work will finish clearing the database's files." if Scrub.objects.exists() else ""
