from typing import Any

from django import template
from django.http import HttpRequest

from collection.batches.progress import batch_progress
from collection.lib.money import format_money
from reflect_site.admin import needs
from reflect_site.services.overview import summaries
from reflect_site.services.stalls import stalls

register = template.Library()
STUDIES_AT_HOME = 10


@register.simple_tag
def study_cards(request: HttpRequest) -> list[dict[str, Any]]:
    return [
        {
            "summary": each,
            "batches": [batch for batch in batch_progress(each.study) if batch.status != "closed"],
            "stalls": stalls(each.study),
            "needs": [
                need for need in needs.waiting_for_a_person(request, each.study, each.spending) if need[1]
            ],
        }
        for each in summaries(limit=STUDIES_AT_HOME)
    ]


@register.simple_tag
def review_queues(request: HttpRequest) -> list[needs.Need]:
    return needs.review_queues(request)


@register.filter
def money(cents: int | None, currency: str) -> str:
    return "\N{EN DASH}" if cents is None else format_money(cents, currency)
