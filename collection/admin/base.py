from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, cast

from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Model, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.text import capfirst

from collection.lib.errors import ReflectError


def actor(request: HttpRequest) -> User:
    return cast(User, request.user)


def as_key(text: str) -> int:
    """Reads a row's id from a form or an address. Anything else gives 0, which no row has."""
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 18 else 0


class RecordAdmin(admin.ModelAdmin[Any]):
    """An admin for rows that only the product's own functions make, and that nothing deletes."""

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title = capfirst(self.opts.verbose_name_plural)
        return super().changelist_view(request, {"title": title, **(extra_context or {})})

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def item_for(self, request: HttpRequest, object_id: str) -> Any:
        """Finds a custom page's row. Looking needs the right to view, and posting the right to change."""
        check = self.has_change_permission if request.method == "POST" else self.has_view_or_change_permission
        if not check(request):
            raise PermissionDenied
        if (item := self.get_object(request, object_id)) is None:
            raise Http404
        return item


class ReadOnlyAdmin(RecordAdmin):
    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return obj is None and super().has_change_permission(request)


def admin_page(
    model_admin: admin.ModelAdmin[Any], request: HttpRequest, template: str, title: str, **context: Any
) -> HttpResponse:
    frame = {**model_admin.admin_site.each_context(request), "title": title, "opts": model_admin.opts}
    return TemplateResponse(request, template, frame | context)


def for_each(request: HttpRequest, rows: Iterable[Any], action: Callable[[Any], object], done: str) -> None:
    """Runs an admin action row by row, so that one refusal doesn't hold up the rest."""
    count = 0
    for row in rows:
        try:
            action(row)
            count += 1
        except ReflectError as error:
            messages.warning(request, f"{row}: {error}")
    if count:
        messages.success(request, f"{done}: {count:,}.")


@contextmanager
def telling_refusals(request: HttpRequest, opening: str = "") -> Iterator[None]:
    """Turns a refusal into a message on the next page."""
    try:
        yield
    except ReflectError as error:
        messages.error(request, f"{opening}{error}")


class ShowFilter(admin.SimpleListFilter):
    """Named views of a queue. The first is the default."""

    title = "what to show"
    parameter_name = "show"
    views: ClassVar[dict[str, tuple[str, Q]]]

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(key, label) for key, (label, _) in self.views.items()]

    def value(self) -> str:
        chosen = super().value()
        return chosen if chosen in self.views else next(iter(self.views))

    def choices(self, changelist: Any) -> Iterator[Any]:
        _django_all, *named = super().choices(changelist)
        yield from named

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(self.views[self.value()][1])
