"""Whether there are many rows, found without counting them all."""

from typing import Any

from django.db.models import QuerySet


def are_more_than(most: int, *tables: QuerySet[Any]) -> bool:
    count = 0
    for rows in tables:
        count += rows.order_by().values("pk")[: most + 1 - count].count() if count <= most else 0
    return count > most
