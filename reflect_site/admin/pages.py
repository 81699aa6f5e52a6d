"""What a study's own pages share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from collection.admin.base import admin_page
from collection.models import Study

View = Callable[..., Any]


def study_view(permission: str) -> Callable[[View], View]:
    """Checks one of the collection app's permissions, and passes the study in place of its id."""

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: HttpRequest, pk: int, **kwargs: Any) -> Any:
            if not request.user.has_perm(f"collection.{permission}"):
                raise PermissionDenied
            return view(request, get_object_or_404(Study, pk=pk), **kwargs)

        return checked

    return decorate


def study_page(request: HttpRequest, study: Study, tab: str, **context: Any) -> HttpResponse:
    model_admin = admin.site.get_model_admin(Study)
    return admin_page(
        model_admin, request, f"admin/study/{tab}.html", str(study), study=study, tab=tab, **context
    )
