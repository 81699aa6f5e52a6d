"""One page for the whole study. Its number of queries doesn't grow with the data."""

import statistics

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from collection.admin.base import admin_page
from collection.batches.pace import activity, expected_end, stages_in
from collection.batches.progress import batch_progress, spending
from collection.models import Assignment, Job, Study
from collection.pay.fair import earnings
from quality.export.caveats import caveats
from quality.flags.limits import flag_limits
from quality.reports.figures import funnel, objections
from quality.reports.status import study_status
from quality.reports.tallies import vote_tallies
from reflect_site.admin.needs import waiting_for_a_person
from reflect_site.admin.pages import study_page, study_view
from reflect_site.health import run_checks
from reflect_site.services.stalls import stalls


@study_view("view_study")
@require_safe
def dashboard(request: HttpRequest, study: Study) -> HttpResponse:
    tallies = vote_tallies(study)
    status, batches, money = study_status(study, tallies), batch_progress(study), spending(study)
    earned = earnings(list(study.batches.all()))
    rates = [rate for each in earned.values() if (rate := each.hourly_cents) is not None]
    excluded = set(study.workers.filter(excluded=True).values_list("pk", flat=True))
    remaining = sum(each.to_go for each in batches)
    stages = stages_in(study)
    periods = activity(study, stages)
    comments = Assignment.objects.filter(task__study=study).exclude(comment="").select_related("worker")
    return study_page(
        request,
        study,
        "overview",
        stalls=stalls(study),
        jobs=study.jobs.filter(state__in=Job.UNFINISHED),
        status=status,
        batches=batches,
        spending=money,
        spent=money.paid_cents + money.fees_cents,
        funnel=funnel(study, status),
        objections=objections(study, tallies),
        stages=stages,
        periods=periods,
        busiest=max((period.total for period in periods), default=0),
        remaining=remaining,
        expected_end=expected_end(study, remaining) if remaining else None,
        median_hourly=round(statistics.median(rates)) if rates else None,
        below_target=sum(
            each.shortfall_cents(study.target_hourly_cents) > 0
            for pk, each in earned.items()
            if pk not in excluded
        ),
        needs=waiting_for_a_person(request, study, money, status),
        comments=comments.order_by("-pk")[:5],
        flag_limits=flag_limits(study),
        caveats=caveats(status, "reflect"),
    )


@require_safe
def doctor(request: HttpRequest) -> HttpResponse:
    if not request.user.has_perm("collection.add_batch"):
        raise PermissionDenied
    model_admin = admin.site.get_model_admin(Study)
    return admin_page(model_admin, request, "admin/doctor.html", "Set-up", checks=list(run_checks()))
