"""Queries that are compiled once, for what every worker's every request asks.

Building and planning a query takes Django and PostgreSQL several times as long as running it. A function
under `@prepared` or `@prepared_update` is ordinary ORM code, but runs only once for each set of keyword
arguments. Its positional arguments become the statement's parameters, so it may put them in filters and
expressions, and must not look at them. They can't be None.

Compiling uses Django's internals. On a version of Django that it was not tested with, the same functions
run through the plain ORM.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import django
from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model, QuerySet

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")
Update = tuple[QuerySet[Any], dict[str, Any]]
TESTED_DJANGO_VERSIONS = {(5, 2)}

if django.VERSION[:2] in TESTED_DJANGO_VERSIONS:
    from collection.db import compiler


def is_compiling() -> bool:
    return settings.COMPILED_QUERIES and django.VERSION[:2] in TESTED_DJANGO_VERSIONS


def keep_plans(connection: BaseDatabaseWrapper, **signal_arguments: Any) -> None:
    """Has PostgreSQL plan each statement once. It would plan each claim anew, at several times its cost."""
    if connection.vendor == "postgresql":
        connection.cursor().execute("SET plan_cache_mode = force_generic_plan")


def compiled_once(
    build: Callable[..., Any], compile_query: Callable[[Any], Any], run_plainly: Callable[[Any], Any]
) -> Any:
    statements = {}

    @wraps(build)
    def run(*arguments: object, **shape: object) -> Any:
        if not is_compiling():
            return run_plainly(build(*arguments, **shape))
        key = tuple(shape.items())
        if key not in statements:
            parameters = [compiler.Parameter(position, example) for position, example in enumerate(arguments)]
            statements[key] = compile_query(build(*parameters, **shape))
        return statements[key](arguments)

    return run


def prepared(build: Callable[Arguments, QuerySet[Any, Row]]) -> Callable[Arguments, list[Row]]:
    return compiled_once(build, lambda rows: compiler.Select(rows), list)  # type: ignore[no-any-return]


def prepared_update(build: Callable[Arguments, Update]) -> Callable[Arguments, int]:
    """`build` returns the rows and their new values, and the result counts the rows changed."""
    return compiled_once(  # type: ignore[no-any-return]
        build, lambda update: compiler.compile_update(update), lambda update: update[0].update(**update[1])
    )


def first(rows: list[Row]) -> Row | None:
    return rows[0] if rows else None


def insert(rows: Sequence[Model]) -> list[int]:
    """As `bulk_create` for a few rows. Returns the ids of those stored."""
    if not rows:
        return []
    if is_compiling():
        return compiler.insert(rows)
    return [row.pk for row in type(rows[0])._default_manager.bulk_create(rows)]


def insert_if_new(row: Model) -> bool:
    """Returns False, and stores nothing, if that would break a unique constraint."""
    try:
        with transaction.atomic():
            save(row)
    except IntegrityError:
        return False
    return True


def save(row: Model, update_fields: tuple[str, ...] = ()) -> None:
    """As `Model.save`, but signals may not be sent."""
    if is_compiling():
        compiler.save(row, update_fields)
    else:
        row.save(update_fields=update_fields or None)
