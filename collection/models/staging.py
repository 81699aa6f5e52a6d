"""Rows that a load stores in many short transactions, and that stay hidden until it has stored them all."""

import secrets
from contextvars import ContextVar
from typing import Any, ClassVar, Self, TypeVar

from django.db import models

from collection.models.studies import Study

Row = TypeVar("Row", bound=models.Model)
OWN_LOAD: ContextVar[int | None] = ContextVar("own_load", default=None)


def own_load() -> int | None:
    return OWN_LOAD.get()


def new_load_id() -> int:
    """Draws an id. A counter can start again, as in a copy of the data, and would then hide older rows."""
    return secrets.randbits(62) + 1


class PendingLoad(models.Model):
    """A load that has not ended. Deleting this one row reveals all of its rows at once."""

    class Kind(models.TextChoices):
        DIALOGUES = "dialogues"
        LABELS = "labels"
        SYSTEM = "system"

    id = models.BigIntegerField(primary_key=True, default=new_load_id)
    study = models.ForeignKey(Study, models.CASCADE, related_name="pending_loads")
    kind = models.CharField(max_length=10, choices=Kind)

    def __str__(self) -> str:
        return f"Load of {self.kind}"


class Revealed(models.Manager[Row]):
    """Leaves out the rows of pending loads. As in a transaction, a load sees its own."""

    def get_queryset(self) -> models.QuerySet[Row]:
        others = PendingLoad.objects.exclude(pk=own_load() or 0)
        return super().get_queryset().exclude(load_id__in=others.values("pk"))


class Staged(models.Model):
    """A table that files are loaded into. A row that is made during a load belongs to that load."""

    load_id = models.BigIntegerField(null=True, default=own_load, editable=False)

    objects: ClassVar[Revealed[Self]] = Revealed()
    with_pending: ClassVar[models.Manager[Any]] = models.Manager()

    class Meta:
        abstract = True
