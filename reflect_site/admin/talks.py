"""The Conversations tab: who is here now, the list of talks, and each talk's page."""

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from collection.admin.base import as_key
from collection.lib.text import storable
from collection.models import Batch, Study
from conversation.models import TALK_STAGE, Talk
from conversation.progress import talk_progress, with_people
from conversation.reported import reports, stands_reported
from reflect_site.admin.pages import figures_for, study_page, study_view
from reflect_site.services.page_figures import TALK_TABLES

TALKS_ON_A_PAGE = 25
Ending = Talk.Ending
VIEWS = {
    "": ("All", Q()),
    "under_way": ("Under way", Q(ending=Ending.NOT_YET)),
    "finished": ("Finished", Q(ending=Ending.FINISHED)),
    "broke_off": ("Broke off", ~Q(ending__in=[*Talk.UNENDED, Ending.FINISHED])),
    "reported": ("Reported", stands_reported()),
}


@study_view("view_study")
@require_safe
def talks_page(request: HttpRequest, study: Study) -> HttpResponse:
    if not study.has_talks:
        raise Http404
    show, worker, visit = (storable(request.GET.get(name, "")) for name in ("show", "worker", "visit"))
    show = show if show in VIEWS else ""
    talks = study.talks.filter(VIEWS[show][1]).annotate(is_reported=stands_reported())
    if worker:
        talks = talks.filter(seats__worker__pseudonym=worker)
    if visit:
        talks = talks.filter(seats__visit=as_key(visit))
    progress = None if worker or visit else talk_progress(study)
    is_open = study.batches.filter(stage=TALK_STAGE, status=Batch.Status.OPEN).exists()
    return study_page(
        request,
        study,
        "talks",
        progress=progress,
        is_busy=progress and (is_open or progress.talking),
        views={key: label for key, (label, _) in VIEWS.items()},
        show=show,
        worker=worker,
        visit=visit,
        page=Paginator(with_people(talks.order_by("-pk")), TALKS_ON_A_PAGE).get_page(request.GET.get("page")),
    )


@study_view("view_study")
@require_safe
def talk_page(request: HttpRequest, study: Study, talk_id: int) -> HttpResponse:
    talk = get_object_or_404(study.talks.select_related("setup", "partner"), pk=talk_id)
    flags = reports().filter(assignment__task=talk.task_id).select_related("quoted_worker").order_by("pk")
    return study_page(request, study, "talk", talk=talk, flags=flags)


@study_view("view_study")
@require_safe
def results_page(request: HttpRequest, study: Study) -> HttpResponse:
    if not study.has_talks:
        raise Http404
    figures = figures_for(request, study)
    return study_page(request, study, "talk_results", tables=figures.get(TALK_TABLES), figures=figures)


ROUTES = {
    "talk_results": ("conversations/results/", results_page),
    "talks": ("conversations/", talks_page),
    "talk": ("conversations/<int:talk_id>/", talk_page),
}
