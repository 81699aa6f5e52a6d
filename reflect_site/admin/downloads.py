import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from django.contrib import messages
from django.db import transaction
from django.http import FileResponse, Http404, HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_safe

from collection.admin.base import actor
from collection.db.locks import lock_study
from collection.lib.errors import ReflectError
from collection.lib.spreadsheets import csv_lines, write_xlsx
from collection.models import Payout, Study
from collection.pay.payouts import make_payout, mark_paid, payout_to_mark, sheet_table
from quality.export.output import FORMATS, TABLES, export_lines, table_rows
from quality.export.release import write_release
from quality.export.training import PERCENT_IN_SPLIT
from reflect_site.admin.pages import study_view
from reflect_site.services.results import full_report


def filename(study: Study, ending: str) -> str:
    return f"{slugify(study.name, allow_unicode=True) or 'study'}-{ending}"


def download(study: Study, ending: str, media_type: str, lines: Iterable[str]) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        lines,
        content_type=f"{media_type}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, filename(study, ending))},
    )


@study_view("view_study")
@require_safe
def export(request: HttpRequest, study: Study, format_name: str) -> HttpResponseBase:
    """`?as=csv` or `?as=xlsx` picks a table's file type."""
    file_type = request.GET.get("as", "jsonl")
    if format_name not in FORMATS or file_type not in (
        {"jsonl", "csv", "xlsx"} if format_name in TABLES else {"jsonl"}
    ):
        raise Http404
    split = request.GET.get("split", "")
    if split and not (format_name.startswith("training") and split in PERCENT_IN_SPLIT):
        raise Http404
    ending = f"{split or format_name}.{file_type}"
    if file_type == "csv":
        return download(study, ending, "text/csv", csv_lines(table_rows(study, format_name)))
    if file_type == "jsonl" and format_name != "release":
        return download(study, ending, "application/jsonl", export_lines(study, format_name, split))
    packed = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it.
    try:
        if file_type == "xlsx":
            write_xlsx(packed, table_rows(study, format_name))
        else:
            ending = "release.zip"
            zip_release(study, packed)
    except ReflectError as error:
        packed.close()
        messages.error(request, str(error))
        return redirect("admin:study_overview", study.pk)
    packed.seek(0)
    return FileResponse(packed, as_attachment=True, filename=filename(study, ending))


def zip_release(study: Study, file: BinaryIO) -> None:
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        write_release(study, Path(folder))
        for path in sorted(Path(folder).rglob("*")):
            archive.write(path, path.relative_to(folder))


@study_view("view_study")
@require_safe
def report(request: HttpRequest, study: Study) -> StreamingHttpResponse:
    return download(study, "report.html", "text/html", [full_report(study)])


@study_view("add_payment")
def owed(request: HttpRequest, study: Study) -> StreamingHttpResponse:
    """As the command: it gives the sheet of what is owed, and a post marks the last open sheet as paid."""
    if request.method != "POST":
        return sheet(study, make_payout(study, actor=actor(request)))
    with transaction.atomic():
        lock_study(study.pk)
        if payout := payout_to_mark(study, actor=actor(request)):
            mark_paid(payout, actor=actor(request))
    return sheet(study, payout or study.payouts.filter(state=Payout.State.PAID).last())


@study_view("add_payment")
@require_safe
def payout_sheet(request: HttpRequest, study: Study, number: int) -> StreamingHttpResponse:
    return sheet(study, get_object_or_404(study.payouts, number=number))


def sheet(study: Study, payout: Payout | None) -> StreamingHttpResponse:
    name = f"payout-{payout.number}.csv" if payout else "owed.csv"
    return download(study, name, "text/csv", csv_lines(sheet_table(study, payout)))
