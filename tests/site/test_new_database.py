"""A new database is made from the models, and must equal one that went through every migration."""

import re

from django.apps import apps
from django.db import connection

from reflect_site.database import applied_migrations

INDEXES = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'"


def description():
    """Each table's columns, constraints and rows, without what depends on the order of their making."""
    found = {"migrations": sorted(applied_migrations())}
    tables = connection.introspection.django_table_names(only_existing=True)
    with connection.cursor() as cursor:
        for table in tables:
            columns = connection.introspection.get_table_description(cursor, table)
            # Django's migrations give its link tables a wider id than its models do.
            if table.startswith("auth_"):
                columns = [each for each in columns if each.name != "id"]
            constraints = connection.introspection.get_constraints(cursor, table).values()
            cursor.execute(f"SELECT COUNT(*) FROM {table}")
            found[table] = {
                "rows": cursor.fetchone()[0],
                "columns": sorted(
                    str([each.name, each.type_code, each.null_ok, each.default]) for each in columns
                ),
                "constraints": sorted(
                    str(sorted((each | {"definition": ""}).items())) for each in constraints
                ),
            }
        is_sqlite = connection.vendor == "sqlite"
        cursor.execute(
            "SELECT sql FROM sqlite_master WHERE sql LIKE 'CREATE%INDEX%'" if is_sqlite else INDEXES
        )
        found["indexes"] = sorted(
            re.sub(r"INDEX \S+", "", each) for (each,) in cursor.fetchall() if "WHERE" in each
        )
    rights = apps.get_model("auth", "Group").objects.values_list("name", "permissions__codename")
    return found | {"rights": sorted(rights)}


def test_a_new_database_equals_a_migrated_one(empty_site, readied_site):
    empty_site.run("migrate")
    made, migrated = (each.call(f"{__name__}:description") for each in (readied_site, empty_site))
    assert len(made) > 50
    assert made == migrated
