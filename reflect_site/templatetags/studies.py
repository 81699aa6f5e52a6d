from typing import Any

from django import template
from django.http import HttpRequest
from django.template.context import Context

from collection.batches.progress import batch_progress, spending
from collection.lib.money import format_money
from collection.models import Study
from collection.studies.catalog import listed_studies
from reflect_site.admin import needs, tabs
from reflect_site.admin.next_step import Guide
from reflect_site.admin.pages import figures_for
from reflect_site.services.page_figures import OVERVIEW
from reflect_site.services.stalls import stalls
from reflect_site.services.waiting import waits_for

register = template.Library()
register.filter(waits_for)
STUDIES_AT_HOME = 10


@register.simple_tag(takes_context=True)
def study_frame(context: Context) -> dict[str, Any] | None:
    """The name and the tabs of the study that this page belongs to, for those who may see the study."""
    page: dict[Any, Any] = context.flatten()
    request = page.get("request")
    if not (request and request.user.has_perm("collection.view_study") and (study := tabs.study_of(page))):
        return None
    return {
        "study": study,
        "is_the_title": page.get("title") == str(study),
        "tabs": tabs.tabs_for(request, study),
        "tab": tabs.current_tab(page),
    }


@register.inclusion_tag("admin/study/next_step.html", takes_context=True)
def next_step(context: Context, study: Study) -> dict[str, Any]:
    request = context["request"]
    if not request.user.has_perm("collection.add_batch") or not (step := Guide(request, study).step()):
        return {}
    here = request.get_full_path()
    links = [(label, address) for label, address in step.links.items() if address.partition("#")[0] != here]
    return {"study": study, "step": step, "links": links}


@register.simple_tag
def study_cards(request: HttpRequest) -> list[dict[str, Any]]:
    return [study_card(request, study) for study in listed_studies()[:STUDIES_AT_HOME]]


def study_card(request: HttpRequest, study: Study) -> dict[str, Any]:
    counted, money = (figures := figures_for(request, study)).get(OVERVIEW), spending(study)
    status = counted.status if counted else None
    return {
        "study": study,
        "figures": figures,
        "status": status,
        "spending": money,
        "batches": [batch for batch in batch_progress(study) if batch.status != "closed"],
        "stalls": stalls(study, status.held_for_review if status else 0),
        "needs": [need for need in needs.waiting_for_a_person(request, study, money, status) if need[1]],
    }


@register.simple_tag
def review_queues(request: HttpRequest) -> list[needs.Need]:
    return needs.review_queues(request)


@register.filter
def money(cents: int | None, currency: str) -> str:
    return "\N{EN DASH}" if cents is None else format_money(cents, currency)
