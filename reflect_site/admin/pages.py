"""What a study's own pages share."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from collection.admin.base import admin_page, as_key
from collection.models import Study
from reflect_site.services.stored_figures import Figures

View = Callable[..., Any]


def the_study(pk: int, **_: Any) -> QuerySet[Any]:
    return Study.objects.filter(pk=pk)


def study_view(
    permission: str, acts_on: Callable[..., Iterable[Model]] | None = the_study
) -> Callable[[View], View]:
    """Checks one of the collection app's permissions, and passes the study in place of its id.

    `acts_on` finds the rows on which a newer decision makes the page's form stale. It is None for a page
    that tells for itself what has changed.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: HttpRequest, pk: int, **kwargs: Any) -> Any:
            if not request.user.has_perm(f"collection.{permission}"):
                raise PermissionDenied
            return view(request, get_object_or_404(Study, pk=pk), **kwargs)

        vars(checked)["subjects"] = acts_on and (lambda request, **kwargs: acts_on(**kwargs))
        return checked

    return decorate


def study_page(request: HttpRequest, study: Study, tab: str, **context: Any) -> HttpResponse:
    model_admin = admin.site.get_model_admin(Study)
    return admin_page(
        model_admin, request, f"admin/study/{tab}.html", str(study), study=study, tab=tab, **context
    )


def figures_for(request: HttpRequest, study: Study) -> Figures:
    """A page that keeps itself up to date asks for no further count, or an open tab would never stop."""
    return Figures(study, may_ask="X-Following" not in request.headers)


def posted_key(request: HttpRequest, button: str) -> int:
    return as_key(request.POST.get(button, ""))
