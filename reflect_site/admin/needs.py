"""What waits for a person, as labels, counts and addresses."""

from operator import attrgetter
from typing import Any, NamedTuple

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
    HeldWork: ("Unreviewed Stage 1 work", "Inferences that wait for you before they go on to Stage 2."),
    Concern: ("Concerns about workers", "A pattern in one worker's answers, such as one text in all."),
    Flag: ("Flags", "Answers that look copied, off topic, abusive or hurried."),
    ReviewedInference: (
        "Disputed inferences",
        "Someone voted against these. The majority stands unless you rule.",
    ),
    SpotCheck: ("Spot checks", "A random sample of responses, which gives the figures on quality."),
}
IN_THE_STATUS = {
    HeldWork: attrgetter("held_for_review"),
    ReviewedInference: attrgetter("inferences.awaiting_review"),
    SpotCheck: attrgetter("spot_checks.waiting"),
}


def shown(count: int) -> str:
    return f"{count:,}" if count else ""


class Queue(NamedTuple):
    label: str
    waiting: str  # It is empty where nothing waits.
    address: str
    about: str
    list_address: str


def queue_admins(request: HttpRequest) -> list[Any]:
    """Lists the admins of the queues that this person may work in."""
    admins = map(admin.site.get_model_admin, QUEUES)
    return [each for each in admins if each.has_change_permission(request)]


def queues(request: HttpRequest, study: Study, status: Status | None) -> list[Queue]:
    """A study's slowest queues are counted in its status."""

    def described(queue: Any) -> Queue:
        if queue.model not in IN_THE_STATUS:
            count = shown(queue.queue(request, study.pk).count())
        else:
            count = shown(IN_THE_STATUS[queue.model](status)) if status else "…"
        label, about = QUEUES[queue.model]
        if queue.model is Flag and study.has_talks:
            label, about = "Reports of abuse, and flags", f"Conversations that someone reported. {about}"
        listed = f"{queue.page_of('changelist')}?{queue.study_filter(study.pk)}"
        return Queue(label, count, queue.next_page(study.pk), about, listed)

    return list(map(described, queue_admins(request)))


def first_queue_with_work(request: HttpRequest, study: Study) -> str:
    """Gives that queue's address. Disputed inferences don't count, since the majority has decided those."""
    # Work that is still held after the hold was turned off is a stall, and slow to look for.
    skipped = [ReviewedInference] if study.hold_for_review else [ReviewedInference, HeldWork]
    admins = (each for each in queue_admins(request) if each.model not in skipped)
    return next((each.next_page(study.pk) for each in admins if each.queue(request, study.pk).exists()), "")


def waiting_for_a_person(
    request: HttpRequest, study: Study, money: Spending, status: Status | None
) -> list[Need]:
    unread = Message.objects.filter(visit__batch__study=study, is_read=False).count()
    visits = f"{reverse('admin:collection_visit_changelist')}?batch__study__id__exact={study.pk}"
    payments = f"{reverse('admin:collection_payment_changelist')}?visit__batch__study__id__exact={study.pk}"
    owed = format_money(money.owed_cents, money.currency) if money.owed_cents else ""
    return [
        *(each[:3] for each in queues(request, study, status)),
        ("Participants' messages", shown(unread), f"{visits}&show=messages"),
        ("Pay decisions", shown(money.visits_to_decide), f"{visits}&show=attention"),
        ("Payments in doubt", shown(money.payments_in_doubt), f"{payments}&show=doubt"),
        ("Owed to link workers", owed, reverse("admin:study_fair_pay", args=[study.pk])),
    ]
