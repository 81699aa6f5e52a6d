"""Keeps PostgreSQL's query plans in step with tables that grow faster than autovacuum looks at them."""

from django.db import connection
from django.db.models import Model

# A table is outgrown once it has doubled since its last ANALYZE. Small ones are cheap to scan, so skip them.
OUTGROWN = """
    SELECT oid::regclass::text FROM pg_class
    WHERE relkind = 'r' AND relname LIKE 'collection%' AND pg_table_is_visible(oid)
    AND pg_relation_size(oid) / current_setting('block_size')::int > 2 * relpages + 4
"""


def analyse_outgrown_tables() -> None:
    """Renews statistics, since a prepared statement keeps a plan that was made for a near-empty table."""
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        cursor.execute(OUTGROWN)
        if tables := [name for (name,) in cursor.fetchall()]:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {', '.join(tables)}")


def analyse_after_loading(*models: type[Model]) -> None:
    """Renews statistics, since PostgreSQL would join tables that it takes for empty row by row."""
    if connection.vendor == "postgresql":
        connection.cursor().execute(f"ANALYZE {', '.join(model._meta.db_table for model in models)}")
