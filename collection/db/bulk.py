"""Inserts for many narrow rows. Making a model of each would take most of a transaction's time."""

from collections.abc import Iterable, Sequence

from django.db import connection, transaction
from django.db.models import Model


@transaction.atomic
def insert_many(
    model: type[Model], varying: Sequence[str], rows: Iterable[Sequence[int | str | None]], **shared: object
) -> None:
    """Stores a row for each tuple of the `varying` fields. The others are `shared`, or have defaults."""
    template = model(**shared)
    fields = {field.attname: field for field in model._meta.concrete_fields if not field.primary_key}
    others = [field for name, field in fields.items() if name not in varying]
    constants = [field.get_db_prep_save(field.pre_save(template, True), connection) for field in others]
    columns = [
        connection.ops.quote_name(str(each.column)) for each in [*map(fields.__getitem__, varying), *others]
    ]
    sql = f"INSERT INTO {model._meta.db_table} ({', '.join(columns)}) VALUES (%s{', %s' * len(columns[1:])})"
    with connection.cursor() as cursor:
        cursor.executemany(sql, [(*row, *constants) for row in rows])
