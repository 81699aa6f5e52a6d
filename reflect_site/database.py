from functools import cache

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from reflect_site.environment import setup_lock


@cache
def known_migrations() -> frozenset[tuple[str, str]]:
    """Read once, since every call of the Python API checks the database against them."""
    return frozenset(MigrationLoader(None).graph.nodes)


def ready_database() -> None:
    """Creates the tables, or brings them up to this version."""
    with setup_lock(settings.REFLECT_HOME):
        if known_migrations() - MigrationRecorder(connection).applied_migrations().keys():
            call_command("migrate", interactive=False, verbosity=0)
