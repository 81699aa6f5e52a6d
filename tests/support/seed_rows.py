"""Puts the test database back as the migrations left it, from copies of the few tables that they fill."""

from django.db import connection, transaction

PREFIX = "seed_"


def tables():
    return connection.introspection.django_table_names(only_existing=True, include_views=False)


def keep_seed_rows():
    with connection.cursor() as cursor:
        for table in tables():
            cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
            if cursor.fetchone():
                cursor.execute(f"CREATE TABLE {PREFIX}{table} AS SELECT * FROM {table}")


def reset_to_seed_rows():
    with transaction.atomic(), connection.cursor() as cursor:
        for table in tables():
            cursor.execute(f"DELETE FROM {table}")
        for seed in (name for name in connection.introspection.table_names() if name.startswith(PREFIX)):
            cursor.execute(f"SELECT * FROM {seed} LIMIT 0")
            columns = ", ".join(connection.ops.quote_name(each[0]) for each in cursor.description)
            cursor.execute(f"INSERT INTO {seed.removeprefix(PREFIX)} ({columns}) SELECT * FROM {seed}")
