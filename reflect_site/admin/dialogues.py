"""Uploading dialogues and steering selection. The work itself is done in the background."""

from typing import Any

from django.contrib import messages
from django.db.models import Count, Exists, Manager, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from collection.admin.base import actor, telling_refusals
from collection.admin.forms import form_for
from collection.batches.removal import delete_upload
from collection.lib.errors import ReflectError
from collection.models import Dialogue, Job, Study, Upload
from collection.studies.jobs import cancel_job, restart_job
from quality.reports.status import base_turn_counts
from reflect_site.actions.loading import Load, Select
from reflect_site.actions.runs import RUNS
from reflect_site.actions.uploads import accept_upload, check_again, confirm_upload, mappable_upload
from reflect_site.admin.input_forms import InputForm
from reflect_site.admin.page_caller import Page
from reflect_site.admin.pages import study_page, study_view
from reflect_site.admin.upload_forms import MappingForm

UPLOADS_SHOWN = 10


@study_view("change_study")
def dialogues_page(request: HttpRequest, study: Study) -> HttpResponse:
    upload = form_for(request, InputForm, button="upload", model=Load)
    selection = form_for(
        request, InputForm, button="select", model=Select, initial=vars(study), auto_id="selection_%s"
    )
    checked = mappable_upload(study)
    # The menus go with either of their form's buttons. A file that has none is confirmed without them.
    button = "confirm" if {"confirm", "encoding"} <= request.POST.keys() else "again"
    mapping = form_for(request, MappingForm, button=button, upload=checked)
    if "confirm" in request.POST and not (mapping.is_bound and checked):
        with telling_refusals(request):
            confirm_upload(study, int(pk) if (pk := request.POST["confirm"]).isdecimal() else None)
        return redirect(request.path)
    if "skip" in request.POST:
        with telling_refusals(request):
            check_again(
                study, int(pk) if (pk := request.POST["skip"]).isdecimal() else 0, {"skip_invalid": True}
            )
        return redirect(request.path)
    for form, save in ((upload, save_upload), (mapping, save_mapping), (selection, save_selection)):
        if form.is_valid():
            try:
                save(request, study, form)
            except ReflectError as error:
                form.refuse(error)
            else:
                return redirect(request.path)
    uploads = study.uploads.select_related("job")
    elsewhere = Upload.objects.filter(dialogues=OuterRef("dialogues")).exclude(pk=OuterRef("pk"))
    uploads = uploads.annotate(stored=Count("dialogues"), own=Count("dialogues", filter=~Exists(elsewhere)))
    return study_page(
        request,
        study,
        "dialogues",
        upload=upload,
        selection=selection,
        checked=checked,
        mapping=mapping,
        previews=[Dialogue(**each) for each in checked.preview] if checked else [],
        turns=base_turn_counts(study),
        is_busy=study.jobs.filter(state__in=Job.UNFINISHED)
        .filter(kind__in=[Job.Kind.UPLOAD, Job.Kind.SELECTION])
        .exists(),
        picking=study.jobs.filter(kind=Job.Kind.SELECTION).first(),
        uploads=uploads.order_by("-pk")[:UPLOADS_SHOWN],
    )


def save_upload(request: HttpRequest, study: Study, form: Any) -> None:
    action = Load.read(form.given() | {"study": study.name})
    accept_upload(action, dry_run=request.POST["upload"] == "check", actor=actor(request))


def save_mapping(request: HttpRequest, study: Study, form: Any) -> None:
    given = request.POST.get("again") or request.POST.get("confirm", "")
    pk = int(given) if given.isdecimal() else 0
    if "again" in request.POST:
        check_again(study, pk, form.changes())
    elif not confirm_upload(study, pk, form.changes()):
        messages.warning(
            request,
            "Nothing is stored yet, because your choices have changed. See what they "
            "give, and then store it.",
        )


def save_selection(request: HttpRequest, study: Study, form: Any) -> None:
    page = Page(request)
    page.report(Select.read(form.given(blanks=True) | {"study": study.name}))


@study_view("change_study", acts_on=None)
@require_POST
def change(request: HttpRequest, study: Study) -> HttpResponse:
    """Cancels or restarts a job, or deletes an upload. The button's name says which, and its value the id."""

    def named(button: str, rows: Manager[Any]) -> Any:
        pk = request.POST.get(button, "")
        return rows.filter(pk=pk).first() if pk.isdecimal() else None

    job = None
    with telling_refusals(request):
        if job := named("cancel", study.jobs):
            cancel_job(job)
            is_whole = job.kind in {*Job.READ_A_FILE, Job.Kind.DOWNLOAD}
            messages.success(request, "Cancelled." if is_whole else "Cancelled. What it had stored stays.")
        elif job := named("restart", study.jobs):
            restart_job(job)
            messages.success(request, "It will start again.")
        elif upload := named("delete", study.uploads):
            messages.success(request, delete_upload(study, upload, actor=actor(request)))
        else:
            raise ReflectError("Nothing was done, because that is no longer there.")
    return page_of(job) if job else redirect("admin:study_dialogues", study.pk)


def page_of(job: Job) -> HttpResponse:
    if job.kind in RUNS:
        return redirect("admin:study_action", job.study_id, job.kind)
    if job.kind == Job.Kind.DOWNLOAD:
        return redirect("admin:study_download", job.study_id, job.pk)
    is_about_ratings = job.kind in {Job.Kind.LOAD_LABELS, Job.Kind.LOAD_SYSTEM}
    return redirect("admin:study_ratings" if is_about_ratings else "admin:study_dialogues", job.study_id)
