from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from collection.lib.spreadsheets import csv_lines
from collection.models import Study
from evaluation.ratings.export import rating_rows
from reflect_site.admin.downloads import download
from reflect_site.admin.pages import study_page, study_view
from reflect_site.services.results import study_tables, view_of


@study_view("view_study")
@require_safe
def ratings_page(request: HttpRequest, study: Study) -> HttpResponse:
    """Shows one round, since each takes a while to work out."""
    rounds = list(study.rounds.all())
    chosen = [each for each in rounds if str(each.number) == request.GET.get("round")] or rounds[-1:]
    view = view_of(chosen[0]) if chosen else None
    return study_page(request, study, "ratings", rounds=rounds, view=view, tables=study_tables(study))


@study_view("view_study")
@require_safe
def ratings_csv(request: HttpRequest, study: Study) -> StreamingHttpResponse:
    return download(study, "ratings.csv", "text/csv", csv_lines(rating_rows(study)))


@study_view("view_study")
@require_safe
def chart(request: HttpRequest, study: Study, number: int, name: str) -> StreamingHttpResponse:
    drawn = view_of(get_object_or_404(study.rounds, number=number)).charts
    if name not in drawn:
        raise Http404
    return download(study, f"round-{number}-{name}.svg", "image/svg+xml", [drawn[name]])
