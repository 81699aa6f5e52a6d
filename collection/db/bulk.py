"""Inserts for many narrow rows. `bulk_create` spends most of a transaction on turning each value into SQL."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

from django.db import connection, transaction
from django.db.models import JSONField, Model

from collection.lib.chunks import in_chunks

ROWS_PER_STATEMENT = 500


def fields_of(model: type[Model]) -> dict[str, Any]:
    return {field.attname: field for field in model._meta.concrete_fields if not field.primary_key}


@transaction.atomic
def insert_many(
    model: type[Model], varying: Sequence[str], rows: Iterable[Sequence[Any]], **shared: object
) -> list[int]:
    """Stores a row for each tuple of the `varying` fields, and returns their keys.

    The tuples hold whole numbers, texts, booleans or None. Other fields are `shared`, or have their defaults.
    """
    template, fields = model(**shared), fields_of(model)
    others = [field for name, field in fields.items() if name not in varying]
    constants = [field.get_db_prep_save(field.pre_save(template, True), connection) for field in others]
    columns = [
        connection.ops.quote_name(each.column) for each in [*map(fields.__getitem__, varying), *others]
    ]
    opening = f"INSERT INTO {model._meta.db_table} ({', '.join(columns)}) VALUES"
    places, keys = f"({', '.join(['%s'] * len(columns))})", list[int]()
    with connection.cursor() as cursor:
        for some in in_chunks(rows, ROWS_PER_STATEMENT):
            values = [value for row in some for value in (*row, *constants)]
            cursor.execute(f"{opening} {', '.join([places] * len(some))} RETURNING id", values)
            keys += sorted(pk for (pk,) in cursor.fetchall())
    return keys


def save_many(rows: Sequence[Model]) -> None:
    """Stores new rows whose fields are such values or JSON, and gives each its key."""
    if not rows:
        return
    fields = fields_of(model := type(rows[0]))
    as_json = [name for name, field in fields.items() if isinstance(field, JSONField)]
    plain_values = attrgetter(*(plain := [name for name in fields if name not in as_json]))
    values = (
        (
            *plain_values(row),
            *(fields[name].get_db_prep_save(getattr(row, name), connection) for name in as_json),
        )
        for row in rows
    )
    for row, key in zip(rows, insert_many(model, plain + as_json, values), strict=True):
        row.pk = key
