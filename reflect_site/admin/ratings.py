from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from collection.lib.spreadsheets import csv_lines
from collection.models import Study
from evaluation.ratings.export import rating_rows
from evaluation.ratings.presentation import charts, shown_rounds
from evaluation.ratings.results import result_of
from reflect_site.admin.downloads import download
from reflect_site.admin.pages import study_page, study_view


@study_view("view_study")
@require_safe
def ratings_page(request: HttpRequest, study: Study) -> HttpResponse:
    return study_page(request, study, "ratings", rounds=shown_rounds(study))


@study_view("view_study")
@require_safe
def ratings_csv(request: HttpRequest, study: Study) -> StreamingHttpResponse:
    return download(study, "ratings.csv", "text/csv", csv_lines(rating_rows(study)))


@study_view("view_study")
@require_safe
def chart(request: HttpRequest, study: Study, number: int, name: str) -> StreamingHttpResponse:
    drawn = charts(study, result_of(get_object_or_404(study.rounds, number=number)))
    if name not in drawn:
        raise Http404
    return download(study, f"round-{number}-{name}.svg", "image/svg+xml", [drawn[name]])
