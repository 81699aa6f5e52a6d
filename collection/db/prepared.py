"""Querysets that are compiled once, for the queries that every worker's every request makes.

Building and planning a query takes Django and PostgreSQL several times as long as running it. A function
under `@prepared` or `@prepared_update` is ordinary ORM code, but runs only once for each set of keyword
arguments. Its positional arguments become the statement's parameters, so it may put them in filters and
expressions, and must not look at them. They can't be None.
"""

import sys
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache, wraps
from typing import Any, Generic, ParamSpec, TypeVar

from django.db import Error, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import BigIntegerField, DateTimeField, Model, QuerySet, TextField, Value
from django.db.models.query import get_related_populators  # type: ignore[attr-defined]
from django.db.models.sql import UpdateQuery

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")
Update = tuple[QuerySet[Any], dict[str, Any]]
FIELD_TYPES = {int: BigIntegerField, str: TextField, datetime: DateTimeField}


class Parameter(Value):
    def __init__(self, position: int, example: object) -> None:
        field = next(field for kind, field in FIELD_TYPES.items() if isinstance(example, kind))
        super().__init__(position, output_field=field())

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


def execute(database: Any, sql: str, values: Sequence[object]) -> tuple[list[Any], int]:
    """Returns the rows and the row count."""
    if database.health_check_enabled and not database.health_check_done and sql.startswith("SELECT"):
        # A request's first read can stand in for Django's check of the connection, and save its round trip.
        database.health_check_done = True
        try:
            return execute(database, sql, values)
        except Error:
            database.health_check_done = False
    database.close_if_health_check_failed()
    database.ensure_connection()
    with database.wrap_database_errors:
        cursor = database._prepare_cursor(cursor_for(database, sql))
    cursor.execute(sql, values)
    return [] if sql.startswith("UPDATE") else cursor.fetchall(), cursor.rowcount


def cursor_for(database: Any, sql: str) -> Any:
    if database.vendor != "postgresql":
        return database.create_cursor()
    # Django's own cursor writes the values into the SQL, which PostgreSQL then has to plan anew.
    # Each statement keeps its cursor, and with it the readers for its columns.
    cursors = vars(database.connection).setdefault("reflect_cursors", {})
    if sql not in cursors:
        cursors[sql] = database.Database.Cursor(database.connection)
    return cursors[sql]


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


def compile_update(update: Update) -> Callable[[Sequence[object]], int]:
    queryset, values = update
    query: Any = queryset.query.chain(UpdateQuery)
    query.add_update_values(values)
    statement = Statement(query)
    return lambda arguments: statement.run(arguments)[1]


def compiled_once(build: Callable[..., Any], compile_query: Callable[[Any], Any]) -> Any:
    statements = {}

    @wraps(build)
    def run(*arguments: object, **shape: object) -> Any:
        key = tuple(shape.items())
        if key not in statements:
            parameters = [Parameter(position, example) for position, example in enumerate(arguments)]
            statements[key] = compile_query(build(*parameters, **shape))
        return statements[key](arguments)

    return run


def prepared(build: Callable[Arguments, QuerySet[Any, Row]]) -> Callable[Arguments, list[Row]]:
    return compiled_once(build, Select)  # type: ignore[no-any-return]


def prepared_update(build: Callable[Arguments, Update]) -> Callable[Arguments, int]:
    """`build` returns the rows and their new values, and the result counts the rows changed."""
    return compiled_once(build, compile_update)  # type: ignore[no-any-return]


def first(rows: list[Row]) -> Row | None:
    return rows[0] if rows else None


@cache
def columns_of(model: type[Model], names: tuple[str, ...] = ()) -> dict[str, Any]:
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    return {f'"{field.column}"': field for field in fields if field.name in names or not names}


def values_of(row: Model, columns: dict[str, Any], database: BaseDatabaseWrapper) -> list[object]:
    is_new = row.pk is None
    return [field.get_db_prep_save(field.pre_save(row, is_new), database) for field in columns.values()]


def insert(rows: Sequence[Model], *, ignore_conflicts: bool = False) -> list[int]:
    """As `bulk_create` for a few rows. Returns the ids of those stored."""
    if not rows:
        return []
    database, table, columns = connections["default"], rows[0]._meta.db_table, columns_of(type(rows[0]))
    places = ", ".join([f"({', '.join(['%s'] * len(columns))})"] * len(rows))
    on_conflict = " ON CONFLICT DO NOTHING" if ignore_conflicts else ""
    sql = f'INSERT INTO "{table}" ({", ".join(columns)}) VALUES {places}{on_conflict} RETURNING "id"'
    values = [value for row in rows for value in values_of(row, columns, database)]
    ids, _ = execute(database, sys.intern(sql), values)
    return [pk for (pk,) in ids]


def mark_stored(row: Model, pk: int) -> None:
    row.pk, row._state.adding, row._state.db = pk, False, "default"


def insert_if_new(row: Model) -> bool:
    """Returns False, and stores nothing, if that would break a unique constraint."""
    for pk in insert([row], ignore_conflicts=True):
        mark_stored(row, pk)
    return row.pk is not None


def save(row: Model, update_fields: tuple[str, ...] = ()) -> None:
    """As `Model.save`, without signals."""
    if row.pk is None:
        mark_stored(row, *insert([row]))
        return
    database, columns = connections["default"], columns_of(type(row), update_fields)
    sql = f'UPDATE "{row._meta.db_table}" SET {" = %s, ".join(columns)} = %s WHERE "id" = %s'
    execute(database, sys.intern(sql), [*values_of(row, columns, database), row.pk])
