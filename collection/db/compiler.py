"""Compiles querysets to SQL once, and runs them. This is the only module that uses Django's internals."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from typing import Any, Generic, TypeVar

from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import BigIntegerField, DateTimeField, Model, QuerySet, TextField, Value
from django.db.models.query import get_related_populators  # type: ignore[attr-defined]
from django.db.models.sql import UpdateQuery

Row = TypeVar("Row")
FIELD_TYPES = {int: BigIntegerField, str: TextField, datetime: DateTimeField}


class Parameter(Value):
    def __init__(self, position: int, example: object) -> None:
        field = next(field for kind, field in FIELD_TYPES.items() if isinstance(example, kind))
        super().__init__(position, output_field=field())

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


def execute(database: Any, sql: str, values: Sequence[object]) -> tuple[list[Any], int]:
    """Returns the rows and the row count."""
    with database.cursor() as cursor:
        if database.vendor == "postgresql":
            # Django's own cursor writes the values into the SQL, which PostgreSQL then has to plan anew.
            cursor.cursor = database.Database.Cursor(database.connection)
        cursor.execute(sql, values)
        return [] if sql.startswith("UPDATE") else cursor.fetchall(), cursor.rowcount


class Statement:
    def __init__(self, query: Any) -> None:
        database = connections["default"]
        self.compiler = query.get_compiler(connection=database)
        sql, values = self.compiler.as_sql()
        self.parameters = [each for each in values if isinstance(each, Parameter)]
        # Constants are written in, since a plan that is made once can't otherwise use a partial index.
        quote = database.schema_editor().quote_value
        self.sql = sql % tuple(
            "%s" if isinstance(each, Parameter) else quote(each).replace("%", "%%") for each in values
        )

    def run(self, arguments: Sequence[object]) -> tuple[list[Any], int]:
        database = connections["default"]
        values = [
            each.output_field.get_db_prep_value(arguments[each.value], database) for each in self.parameters
        ]
        return execute(database, self.sql, values)


class Select(Generic[Row]):
    """Gives model instances with their related rows and annotations, or the tuples of `values_list`."""

    def __init__(self, queryset: QuerySet[Any, Row]) -> None:
        self.statement = Statement(queryset.query)
        compiler = self.compiler = self.statement.compiler
        self.converters = compiler.get_converters([column for column, *_ in compiler.select])
        self.model = queryset.model if queryset.query.default_cols else None
        if self.model:
            own_columns = compiler.klass_info["select_fields"]
            self.names = [compiler.select[index][0].target.attname for index in own_columns]
            self.related = get_related_populators(compiler.klass_info, compiler.select, "default")

    def __call__(self, arguments: Sequence[object]) -> list[Row]:
        rows = self.compiler.apply_converters(self.statement.run(arguments)[0], self.converters)
        return [self.instance(self.model, row) if self.model else tuple(row) for row in rows]  # type: ignore[misc]

    def instance(self, model: type[Model], row: list[Any]) -> Any:
        instance = model.from_db("default", self.names, row[: len(self.names)])
        for related in self.related:
            related.populate(row, instance)
        for name, index in self.compiler.annotation_col_map.items():
            setattr(instance, name, row[index])
        return instance


def compile_update(update: tuple[QuerySet[Any], dict[str, Any]]) -> Callable[[Sequence[object]], int]:
    queryset, values = update
    query: Any = queryset.query.chain(UpdateQuery)
    query.add_update_values(values)
    statement = Statement(query)
    return lambda arguments: statement.run(arguments)[1]


@cache
def columns_of(model: type[Model], names: tuple[str, ...] = ()) -> dict[str, Any]:
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    return {f'"{field.column}"': field for field in fields if field.name in names or not names}


def values_of(row: Model, columns: dict[str, Any], database: BaseDatabaseWrapper) -> list[object]:
    is_new = row.pk is None
    return [field.get_db_prep_save(field.pre_save(row, is_new), database) for field in columns.values()]


def insert(rows: Sequence[Model]) -> list[int]:
    database, table, columns = connections["default"], rows[0]._meta.db_table, columns_of(type(rows[0]))
    places = ", ".join([f"({', '.join(['%s'] * len(columns))})"] * len(rows))
    sql = f'INSERT INTO "{table}" ({", ".join(columns)}) VALUES {places} RETURNING "id"'
    ids, _ = execute(database, sql, [value for row in rows for value in values_of(row, columns, database)])
    return [pk for (pk,) in ids]


def save(row: Model, update_fields: tuple[str, ...]) -> None:
    if row.pk is None:
        [row.pk] = insert([row])
        row._state.adding, row._state.db = False, "default"
        return
    database, columns = connections["default"], columns_of(type(row), update_fields)
    sql = f'UPDATE "{row._meta.db_table}" SET {" = %s, ".join(columns)} = %s WHERE "id" = %s'
    execute(database, sql, [*values_of(row, columns, database), row.pk])
