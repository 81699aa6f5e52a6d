from typing import Any

from django import template
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from collection.lib.money import format_money
from collection.models import Study
from quality.models import Flag, HeldWork, ReviewedInference, SpotCheck
from reflect_site.services.stalls import Stall, stalls

register = template.Library()
QUEUES = {
    "Held Stage 1 work": HeldWork,
    "Flags": Flag,
    "Disputed inferences": ReviewedInference,
    "Spot checks": SpotCheck,
}


@register.simple_tag
def newest_studies() -> QuerySet[Study]:
    return Study.objects.filter(archived=False).order_by("-pk")[:10]


@register.simple_tag
def review_queues(request: HttpRequest) -> list[tuple[str, int, str]]:
    """The label, length and address of each queue that this person may work in."""
    admins: dict[str, Any] = {label: admin.site.get_model_admin(model) for label, model in QUEUES.items()}
    return [
        (label, each.queue(request, None).count(), each.page_of("next"))
        for label, each in admins.items()
        if each.has_change_permission(request)
    ]


@register.filter
def money(cents: int | None, currency: str) -> str:
    return "\N{EN DASH}" if cents is None else format_money(cents, currency)


@register.simple_tag
def stalls_of(study: Study) -> list[Stall]:
    return stalls(study)
