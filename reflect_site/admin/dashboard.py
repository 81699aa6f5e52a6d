"""The pages that sum a study up. Their number of queries doesn't grow with the data."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from collection.admin.base import admin_page
from collection.batches.pace import expected_end
from collection.batches.progress import batch_progress, spending
from collection.db.kept_files import unexpired
from collection.models import Assignment, Job, Study
from conversation.progress import talk_progress
from quality.export.caveats import caveats
from quality.flags.limits import flag_limits
from quality.models import ReviewedResponse
from reflect_site.admin.needs import queues, waiting_for_a_person
from reflect_site.admin.pages import figures_for, study_page, study_view
from reflect_site.health import run_checks
from reflect_site.services.overview import has_only_talks
from reflect_site.services.page_figures import OVERVIEW
from reflect_site.services.stalls import stalls

ENDED = {"closed", "finished"}


@study_view("view_study")
@require_safe
def dashboard(request: HttpRequest, study: Study) -> HttpResponse:
    figures, batches, money = figures_for(request, study), batch_progress(study), spending(study)
    counted, remaining = figures.get(OVERVIEW), sum(each.to_go for each in batches)
    commented = Assignment.objects.filter(pk__in=counted.commented if counted else []).exclude(comment="")
    return study_page(
        request,
        study,
        "overview",
        figures=figures,
        counted=counted,
        status=counted and counted.status,
        stalls=stalls(study, counted.status.held_for_review if counted else 0),
        jobs=study.jobs.filter(state__in=Job.UNFINISHED).exclude(kind=Job.Kind.FIGURES),
        running=[each for each in batches if each.status not in ENDED],
        ended=[each for each in batches if each.status in ENDED],
        spending=money,
        spent=money.paid_cents + money.fees_cents,
        remaining=remaining,
        expected_end=expected_end(counted.pace, remaining) if counted and counted.pace else None,
        needs=waiting_for_a_person(request, study, money, counted.status if counted else None),
        comments=commented.select_related("worker").order_by("-pk"),
        flag_limits=flag_limits(study),
        progress=talk_progress(study) if study.has_talks else None,
        only_talks=has_only_talks(study),
    )


@study_view("view_study")
@require_safe
def review_page(request: HttpRequest, study: Study) -> HttpResponse:
    counted = (figures := figures_for(request, study)).get(OVERVIEW)
    responses: Any = admin.site.get_model_admin(ReviewedResponse)
    return study_page(
        request,
        study,
        "review",
        figures=figures,
        queues=queues(request, study, counted.status if counted else None),
        responses_filter=f"{responses.study_path}__id__exact",
    )


@study_view("view_study")
@require_safe
def exports_page(request: HttpRequest, study: Study) -> HttpResponse:
    counted = (figures := figures_for(request, study)).get(OVERVIEW)
    prepared = unexpired().filter(study=study, job__kind=Job.Kind.DOWNLOAD).select_related("job")
    return study_page(
        request,
        study,
        "exports",
        figures=figures,
        status=counted and counted.status,
        caveats=[*counted.omitted, *caveats(study, counted.status, "reflect")] if counted else [],
        prepared=prepared.order_by("-pk"),
    )


@require_safe
def doctor(request: HttpRequest) -> HttpResponse:
    if not request.user.has_perm("collection.add_batch"):
        raise PermissionDenied
    model_admin = admin.site.get_model_admin(Study)
    return admin_page(model_admin, request, "admin/doctor.html", "Set-up", checks=list(run_checks()))
