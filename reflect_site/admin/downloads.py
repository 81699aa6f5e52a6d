from collections.abc import Iterable

from django.http import Http404, HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from collection.admin.base import actor
from collection.models import Study
from collection.pay.owed import COLUMNS, owed_rows, take_owed_rows
from collection.spreadsheets import csv_lines
from quality.export.output import FORMATS, export_lines
from reflect_site.admin.pages import study_view


def download(study: Study, ending: str, media_type: str, lines: Iterable[str]) -> StreamingHttpResponse:
    filename = f"{slugify(study.name, allow_unicode=True) or 'study'}-{ending}"
    return StreamingHttpResponse(
        lines,
        content_type=f"{media_type}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, filename)},
    )


@study_view("view_study")
def export(request: HttpRequest, study: Study, format_name: str) -> StreamingHttpResponse:
    if format_name not in FORMATS:
        raise Http404
    return download(study, f"{format_name}.jsonl", "application/jsonl", export_lines(study, format_name))


@study_view("add_payment")
def owed(request: HttpRequest, study: Study) -> StreamingHttpResponse:
    rows = take_owed_rows(study, actor=actor(request)) if request.method == "POST" else owed_rows(study)
    return download(study, "owed.csv", "text/csv", csv_lines([COLUMNS, *rows]))
