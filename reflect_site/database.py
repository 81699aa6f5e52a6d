from functools import cache

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, ProgrammingError, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from collection.lib.long_lived import loading_for_good
from reflect_site.environment import setup_lock


@cache
def known_migrations() -> frozenset[tuple[str, str]]:
    """Read once, since every call of the Python API checks the database against them."""
    return frozenset(MigrationLoader(None).graph.nodes)


def applied_migrations() -> set[tuple[str, str]]:
    with connection.cursor() as cursor:
        try:
            cursor.execute("SELECT app, name FROM django_migrations")
        except (OperationalError, ProgrammingError):
            return set()  # A new database lacks the table. Migrating reports any other fault.
        return set(cursor.fetchall())


def ready_database() -> None:
    """Creates the tables, or brings them up to this version."""
    with setup_lock(settings.REFLECT_HOME):
        if known_migrations() - applied_migrations():
            with loading_for_good():
                if connection.introspection.table_names():
                    call_command("migrate", interactive=False, verbosity=0)
                else:
                    create_tables()


def create_tables() -> None:
    """Makes an empty database's tables from the models, which is many times as fast as every migration.

    A test holds the result equal to that of the migrations, so one that adds SQL or rows can't be missed.
    """
    recorder = MigrationRecorder(connection)
    with connection.schema_editor() as editor:
        editor.create_model(recorder.Migration)
        for model in apps.get_models():
            if not model._meta.proxy and model._meta.managed:
                editor.create_model(model)
        recorder.migration_qs.bulk_create(
            recorder.Migration(app=app, name=name) for app, name in sorted(known_migrations())
        )
        call_command("migrate", interactive=False, verbosity=0)  # This adds the rights, roles and rubrics.
