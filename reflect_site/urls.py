from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, include, path, re_path
from django.views.generic import RedirectView

from reflect_site.admin.members import join_page
from reflect_site.api.entry import PREFIX, api_view
from reflect_site.health import health_page


def superusers_only(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not request.user.is_superuser:
            raise PermissionDenied
        return view(request, *args, **kwargs)

    return admin.site.admin_view(guarded)


urlpatterns: list[Any] = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    path("work/talk/", include("conversation.urls")),
    path("work/", include("collection.urls")),
    path("join/<str:token>/", join_page, name="join"),
    path("health/", health_page, name="health"),
    re_path(f"^{PREFIX}", api_view, name="api"),
]
if settings.REDIS_URL:
    from django_rq import urls as rq_urls

    pages = [
        URLPattern(each.pattern, superusers_only(each.callback), name=each.name)
        for each in rq_urls.urlpatterns
    ]
    urlpatterns.append(path("queues/", include((pages, "django_rq"))))
