"""One page for the whole study. Its number of queries doesn't grow with the data."""

import statistics

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from collection.admin.base import admin_page
from collection.batches.pace import activity, expected_end
from collection.batches.progress import Spending, batch_progress, spending
from collection.models import Assignment, Batch, Job, Message, Study
from collection.pay.fair import earnings
from quality.export.caveats import caveats
from quality.reports.figures import funnel, objections
from quality.reports.status import Status, study_status
from reflect_site.admin.pages import study_page, study_view
from reflect_site.health import run_checks
from reflect_site.services.stalls import stalls


@study_view("view_study")
def dashboard(request: HttpRequest, study: Study) -> HttpResponse:
    status, batches, money = study_status(study), batch_progress(study), spending(study)
    earned = earnings(list(study.batches.all()))
    rates = {pk: each.hourly_cents for pk, each in earned.items() if each.hourly_cents is not None}
    excluded = set(study.workers.filter(excluded=True).values_list("pk", flat=True))
    remaining = sum(each.wanted - each.counted for each in batches if each.status == Batch.Status.OPEN)
    periods = activity(study)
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
        objections=objections(study),
        periods=periods,
        busiest=max((period.total for period in periods), default=0),
        remaining=remaining,
        expected_end=expected_end(study, remaining),
        median_hourly=round(statistics.median(rates.values())) if rates else None,
        below_target=sum(
            rate < study.target_hourly_cents for pk, rate in rates.items() if pk not in excluded
        ),
        needs=needs_a_person(study, status, money),
        comments=comments.order_by("-pk")[:5],
        caveats=caveats(status, "reflect"),
    )


def needs_a_person(study: Study, status: Status, money: Spending) -> list[tuple[str, int, str]]:
    def queue(name: str) -> str:
        return reverse(f"admin:quality_{name}_next", args=[study.pk])

    unread = Message.objects.filter(visit__batch__study=study, is_read=False).count()
    visits, payments = (reverse(f"admin:collection_{name}_changelist") for name in ("visit", "payment"))
    return [
        ("Held Stage 1 work", status.held_for_review, queue("heldwork")),
        ("Flags", status.open_flags, queue("flag")),
        ("Disputed inferences", status.inferences.awaiting_review, queue("reviewedinference")),
        ("Spot checks", status.spot_checks.waiting, queue("spotcheck")),
        ("Participants' messages", unread, f"{visits}?show=messages&batch__study__id__exact={study.pk}"),
        (
            "Pay decisions",
            money.visits_to_decide,
            f"{visits}?show=attention&batch__study__id__exact={study.pk}",
        ),
        (
            "Payments in doubt",
            money.payments_in_doubt,
            f"{payments}?show=doubt&visit__batch__study__id__exact={study.pk}",
        ),
    ]


def doctor(request: HttpRequest) -> HttpResponse:
    if not request.user.has_perm("collection.add_batch"):
        raise PermissionDenied
    model_admin = admin.site.get_model_admin(Study)
    return admin_page(model_admin, request, "admin/doctor.html", "Set-up", checks=list(run_checks()))
