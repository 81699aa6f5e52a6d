"""A study's systems: their automatic measures, and their replies."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from collection.models import Job, Study
from evaluation.models import Output
from evaluation.ratings.systems import origin_of
from reflect_site.admin.pages import figures_for, study_view
from reflect_site.admin.ratings_tab import latest_loads, ratings_tab
from reflect_site.services.page_figures import SYSTEM_TABLES

REPLIES_A_PAGE = 25


@study_view("view_study")
@require_safe
def measures_page(request: HttpRequest, study: Study) -> HttpResponse:
    figures = figures_for(request, study)
    return ratings_tab(
        request,
        study,
        "measures",
        systems=[(each, origin_of(each)) for each in study.systems.order_by("name")],
        tables=figures.get(SYSTEM_TABLES),
        figures=figures,
        **latest_loads(study, Job.Kind.LOAD_SYSTEM),
    )


def turn_before(output: Output) -> str:
    turn = output.turn - 1 if output.turn else output.dialogue.last_shown
    return "".join(output.dialogue.turns[turn - 1 : turn])


@study_view("view_study")
@require_safe
def replies_page(request: HttpRequest, study: Study, system_id: int) -> HttpResponse:
    system = get_object_or_404(study.systems, pk=system_id)
    outputs = system.outputs.order_by("dialogue", "number").prefetch_related("dialogue", "question")
    page = Paginator(outputs, REPLIES_A_PAGE).get_page(request.GET.get("page"))
    replies = [(each, turn_before(each)) for each in page]
    return ratings_tab(
        request, study, "replies", system=system, origin=origin_of(system), page=page, replies=replies
    )
