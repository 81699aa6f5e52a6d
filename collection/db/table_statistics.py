"""Keeps PostgreSQL's query plans in step with tables that grow faster than autovacuum looks at them."""

from django.db import connection
from django.db.models import Model

# Twice the pages that the statistics know of, and enough for a scan to be felt.
OUTGROWN = """
    SELECT oid::regclass::text FROM pg_class
    WHERE relkind = 'r' AND relname LIKE 'collection%' AND pg_table_is_visible(oid)
    AND pg_relation_size(oid) / current_setting('block_size')::int > 2 * relpages + 4
"""


def analyse_outgrown_tables() -> None:
    """A plan made for a near-empty table reads all of it, and a prepared statement keeps its plan."""
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        cursor.execute(OUTGROWN)
        if tables := [name for (name,) in cursor.fetchall()]:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {', '.join(tables)}")


def analyse_after_loading(*models: type[Model]) -> None:
    """Tables that PostgreSQL still takes for empty would be joined row by row, for minutes."""
    if connection.vendor == "postgresql":
        connection.cursor().execute(f"ANALYZE {', '.join(model._meta.db_table for model in models)}")
