"""One page for the whole study. Its number of queries doesn't grow with the data."""

import statistics
from typing import NamedTuple

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from collection.admin.base import admin_page
from collection.models import Assignment, Batch, Inference, Study
from collection.pace import activity, time_left
from collection.pay.fair import earnings
from collection.progress import Spending, batch_progress, spending
from quality.export.caveats import caveats
from quality.status import Status, study_status
from quality.verdicts import COUNTED
from reflect_site.admin.pages import study_page, study_view
from reflect_site.health import run_checks


class Bar(NamedTuple):
    label: str
    value: int
    whole: int
    text: str


@study_view("view_study")
def dashboard(request: HttpRequest, study: Study) -> HttpResponse:
    status, batches, money = study_status(study), batch_progress(study), spending(study)
    rates = [each.hourly_cents for each in earnings(list(study.batches.all())).values()]
    known_rates = [rate for rate in rates if rate is not None]
    remaining = sum(each.wanted - each.counted for each in batches if each.status == Batch.Status.OPEN)
    periods = activity(study)
    comments = Assignment.objects.filter(task__study=study).exclude(comment="").select_related("worker")
    return study_page(
        request,
        study,
        "overview",
        status=status,
        batches=batches,
        spending=money,
        spent=money.paid_cents + money.fees_cents,
        funnel=funnel(study, status),
        objections=objections(study),
        periods=periods,
        busiest=max((period.total for period in periods), default=0),
        remaining=remaining,
        time_left=time_left(study, remaining),
        median_hourly=round(statistics.median(known_rates)) if known_rates else None,
        below_target=sum(rate < study.target_hourly_cents for rate in known_rates),
        needs=needs_a_person(study, status, money),
        comments=comments.order_by("-pk")[:5],
        caveats=caveats(status, "reflect"),
    )


def funnel(study: Study, status: Status) -> list[Bar]:
    """Each step against what the step before it could give."""
    ready, inferences, checks = status.base_turns.selected, status.inferences, status.spot_checks
    steps = [
        ("Dialogues", ready, status.dialogues, "loaded"),
        ("Inferences", inferences.total, ready * study.questions.count(), "possible"),
        ("Kept", inferences.kept, inferences.total, "written"),
        ("Responses", status.responses, inferences.kept * study.votes_required, "possible"),
        ("Checked", checks.done, checks.sampled, "drawn"),
    ]
    return [Bar(label, value, whole, f"{value:,} of {whole:,} {what}") for label, value, whole, what in steps]


def objections(study: Study) -> list[Bar]:
    """On one scale, which is wide enough that a few objections don't look like many."""
    inferences = Inference.objects.filter(COUNTED, question__study=study).order_by("question__position")
    rows = inferences.values_list("question__position", "question__dimension")
    tallies = [
        (name, no, yes + no)
        for _, name, yes, no in rows.annotate(Sum("yes_votes"), Sum("no_votes"))
        if yes + no
    ]
    scale = max([250, *(1000 * no // votes for _, no, votes in tallies)])
    return [
        Bar(name, 1000 * no // votes, scale, f"{no / votes:.1%} of {votes:,}") for name, no, votes in tallies
    ]


def needs_a_person(study: Study, status: Status, money: Spending) -> list[tuple[str, int, str]]:
    def queue(name: str) -> str:
        return reverse(f"admin:quality_{name}_next", args=[study.pk])

    visits, payments = (reverse(f"admin:collection_{name}_changelist") for name in ("visit", "payment"))
    return [
        ("Held Stage 1 work", status.held_for_review, queue("heldwork")),
        ("Flags", status.open_flags, queue("flag")),
        ("Disputed inferences", status.inferences.awaiting_review, queue("reviewedinference")),
        ("Spot checks", status.spot_checks.waiting, queue("spotcheck")),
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
