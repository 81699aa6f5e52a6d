"""The addresses of worker pages. The signed token in an address is all that authorises a request."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from django.conf import settings
from django.core import signing
from django.db.models import Model
from django.http import Http404
from django.urls import reverse

from collection.models import Assignment, Batch, Visit

Row = TypeVar("Row", bound=Model)  # A visit, or a row with a `visit` and a `worker`.
DEFAULT_URL = "http://127.0.0.1:8000"
SERVED_AT_FILE = "served_at"


def site_url() -> str:
    """Returns the public address, or else where `reflect serve` last listened."""
    served_at = settings.REFLECT_HOME / SERVED_AT_FILE
    return settings.PUBLIC_URL or (served_at.read_text() if served_at.exists() else DEFAULT_URL)


def batch_url(batch: Batch) -> str:
    return site_url() + reverse("work:arrive", args=[batch.key])


def shared_url(batch: Batch) -> str | None:
    """Returns the link that anyone can use, if the batch has one."""
    has_none = (
        batch.channel_traits.is_published or batch.terms.invite_only or batch.status == Batch.Status.CLOSED
    )
    return None if has_none else batch_url(batch)


def token_for(row: Any) -> str:
    # With the pseudonym, an address opens nobody else's row when a restored database reuses ids.
    return signing.Signer(salt=row._meta.label, sep=".").sign(f"{row.pk}.{row.worker.pseudonym}")


def row_named_by(token: str, model: type[Row], find: Callable[[int], list[Row]]) -> Row:
    try:
        pk, pseudonym = signing.Signer(salt=model._meta.label, sep=".").unsign(token).split(".")
    except signing.BadSignature:
        raise Http404 from None
    found: list[Any] = find(int(pk))
    for row in found:
        # Work that another copy of the study pays for can't be added to here.
        visit = row if isinstance(row, Visit) else row.visit
        if row.worker.pseudonym == pseudonym and not visit.batch.custody:
            return cast(Row, row)
    raise Http404


def task_path(assignment: Assignment) -> str:
    return reverse("work:task", args=[token_for(assignment)])


def visit_path(visit: Visit) -> str:
    return reverse("work:visit", args=[token_for(visit)])
