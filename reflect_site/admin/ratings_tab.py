"""What the pages under the Ratings tab share."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse

from collection.admin.base import admin_page
from collection.models import Job, Study

LOADS_SHOWN = 3


def ratings_tab(request: HttpRequest, study: Study, template: str, **context: Any) -> HttpResponse:
    model_admin, path = admin.site.get_model_admin(Study), f"admin/study/{template}.html"
    return admin_page(model_admin, request, path, str(study), study=study, tab="ratings", **context)


def latest_loads(study: Study, *kinds: str) -> dict[str, Any]:
    jobs: list[Job] = list(study.jobs.filter(kind__in=kinds).order_by("-pk")[:LOADS_SHOWN])
    return {"jobs": jobs, "is_busy": any(job.is_unfinished for job in jobs)}
