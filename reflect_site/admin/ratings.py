from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_safe

from collection.models import Job, Study
from reflect_site.admin.downloads import download
from reflect_site.admin.pages import figures_for, study_page, study_view
from reflect_site.admin.reading import read_page
from reflect_site.services.page_figures import ROUND, SYSTEM_TABLES
from reflect_site.services.stored_figures import Figures

LOADS_SHOWN = 3


@study_view("view_study")
@require_safe
def ratings_page(request: HttpRequest, study: Study) -> HttpResponse:
    """Shows one round, since each takes a while to work out."""
    rounds, figures = list(study.rounds.all()), figures_for(request, study)
    chosen = [each for each in rounds if str(each.number) == request.GET.get("round")] or rounds[-1:]
    loads = study.jobs.filter(kind__in=[Job.Kind.LOAD_LABELS, Job.Kind.LOAD_SYSTEM]).order_by("-pk")
    jobs = list(loads[:LOADS_SHOWN])
    return study_page(
        request,
        study,
        "ratings",
        rounds=rounds,
        round=chosen[0] if chosen else None,
        view=figures.get(ROUND, chosen[0].number) if chosen else None,
        tables=figures.get(SYSTEM_TABLES),
        figures=figures,
        jobs=jobs,
        is_busy=any(job.is_unfinished for job in jobs),
    )


@study_view("view_study")
@require_safe
def round_page(request: HttpRequest, study: Study, number: int) -> HttpResponse:
    return redirect(f"{reverse('admin:study_ratings', args=[study.pk])}?round={number}")


@study_view("view_study")
@require_safe
def chart(request: HttpRequest, study: Study, number: int, name: str) -> HttpResponseBase:
    """Gives the chart that the Ratings page shows, or that page while it waits for a newer one."""
    figures = Figures(study, may_ask=False)
    results = figures.get(ROUND, get_object_or_404(study.rounds, number=number).number)
    if results is None or figures.job:
        return redirect(f"{reverse('admin:study_ratings', args=[study.pk])}?round={number}")
    if name not in results.charts:
        raise Http404
    as_of = f"-as-of-{figures.counted_at:%Y-%m-%d-%H%M}" if figures.counted_at else ""
    return download(study, f"round-{number}-{name}{as_of}.svg", "image/svg+xml", [results.charts[name]])


ROUTES = {
    "ratings": ("ratings/", ratings_page),
    "round": ("ratings/<int:number>/", round_page),
    "measures": ("ratings/measures/", ratings_page),
    "qualification": ("ratings/qualification/", ratings_page),
    "read": ("ratings/<int:number>/read/", read_page),
    "ratings_chart": ("ratings/<int:number>/<slug:name>.svg", chart),
}
