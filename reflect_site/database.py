from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from reflect_site.environment import setup_lock


def ready_database() -> None:
    """Creates the tables, or brings them up to this version."""
    with setup_lock(settings.REFLECT_HOME):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0)
