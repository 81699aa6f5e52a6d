"""A study's tabs, and which study and tab a page of the admin belongs to."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.http import HttpRequest
from django.urls import reverse

from collection.access.acting import acting
from collection.models import Study


class Tab(NamedTuple):
    key: str
    label: str
    permission: str
    step: int = 0  # Its place in the usual order of work, if it has one.


TABS = [
    Tab("overview", "Dashboard", "view_study"),
    Tab("dialogues", "Dialogues", "change_study", 1),
    Tab("settings", "Settings", "view_study", 2),
    Tab("launch", "Launch", "add_batch", 3),
    Tab("review", "Review", "view_study", 4),
    Tab("exports", "Export", "view_study", 5),
    Tab("talks", "Conversations", "view_study"),
    Tab("workers", "Workers", "view_worker"),
    Tab("fair_pay", "Pay", "add_payment"),
    Tab("ratings", "Ratings", "view_study"),
    Tab("runs", "Models", "add_batch"),
]
# The further pages under each tab, by their template's or their model's name.
PAGES_OF = {
    "overview": "batch invites decision",
    "dialogues": "upload base_turns dialogue",
    "settings": "members notifications previews",
    "review": "flag flaggedworker concern heldwork spotcheck reviewedinference reviewedresponse",
    "exports": "download export",
    "talks": "talk talk_results",
    "workers": "worker",
    "fair_pay": "visit payment notice",
    "ratings": "round read measures qualification",
    "runs": "output call tokenuse job",
}


def address_of(tab: str, study: Study) -> str:
    match tab:
        case "settings":
            return reverse("admin:collection_study_change", args=[study.pk])
        case "launch":
            return reverse("admin:study_action", args=[study.pk, "launch"])
        case "workers":
            return reverse("admin:collection_worker_changelist", query={"study__id__exact": study.pk})
    return reverse(f"admin:study_{tab}", args=[study.pk])


def tabs_for(request: HttpRequest, study: Study) -> list[tuple[Tab, str]]:
    shown = (each for each in TABS if study.has_talks or each.key != "talks")
    allowed = (each for each in shown if request.user.has_perm(f"collection.{each.permission}"))
    return [(each, address_of(each.key, study)) for each in allowed]


def current_tab(context: Mapping[str, Any]) -> str:
    name = context.get("tab") or getattr(context.get("opts"), "model_name", "")
    return next((tab for tab, pages in PAGES_OF.items() if name in pages.split()), name)


def study_of(context: Mapping[str, Any]) -> Study | None:
    """The study that a page names, or that its row or its narrowed list has put in focus."""
    return study if isinstance(study := context.get("study"), Study) else acting().study
