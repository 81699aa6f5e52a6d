"""What waits for a person, as labels, counts and addresses."""

from operator import attrgetter
from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse

from collection.batches.progress import Spending
from collection.lib.money import format_money
from collection.models import Message, Study
from quality.models import Concern, Flag, HeldWork, ReviewedInference, SpotCheck
from quality.reports.status import Status

Need = tuple[str, str, str]  # The amount is empty where nothing waits.
QUEUES = {
    "Unreviewed Stage 1 work": HeldWork,
    "Concerns about workers": Concern,
    "Flags": Flag,
    "Disputed inferences": ReviewedInference,
    "Spot checks": SpotCheck,
}
IN_THE_STATUS = {
    HeldWork: attrgetter("held_for_review"),
    ReviewedInference: attrgetter("inferences.awaiting_review"),
    SpotCheck: attrgetter("spot_checks.waiting"),
}


def shown(count: int) -> str:
    return f"{count:,}" if count else ""


def review_queues(
    request: HttpRequest, study: Study | None = None, status: Status | None = None
) -> list[Need]:
    """Lists the queues that this person may work in. A study's slowest ones are counted in its status."""
    admins: dict[str, Any] = {label: admin.site.get_model_admin(model) for label, model in QUEUES.items()}
    ids = [study.pk] if study else []

    def amount(queue: Any) -> str:
        if study is None or queue.model not in IN_THE_STATUS:
            return shown(queue.queue(request, study and study.pk).count())
        return shown(IN_THE_STATUS[queue.model](status)) if status else "…"

    return [
        (label, amount(each), each.page_of("next", *ids))
        for label, each in admins.items()
        if each.has_change_permission(request)
    ]


def waiting_for_a_person(
    request: HttpRequest, study: Study, money: Spending, status: Status | None
) -> list[Need]:
    unread = Message.objects.filter(visit__batch__study=study, is_read=False).count()
    visits = f"{reverse('admin:collection_visit_changelist')}?batch__study__id__exact={study.pk}"
    payments = f"{reverse('admin:collection_payment_changelist')}?visit__batch__study__id__exact={study.pk}"
    owed = format_money(money.owed_cents, money.currency) if money.owed_cents else ""
    return [
        *review_queues(request, study, status),
        ("Participants' messages", shown(unread), f"{visits}&show=messages"),
        ("Pay decisions", shown(money.visits_to_decide), f"{visits}&show=attention"),
        ("Payments in doubt", shown(money.payments_in_doubt), f"{payments}&show=doubt"),
        ("Owed to link workers", owed, reverse("admin:study_fair_pay", args=[study.pk])),
    ]
