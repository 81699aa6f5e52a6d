"""Uploading dialogues and steering selection. The work itself is done in the background."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Count, Exists, Manager, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from collection.admin.base import actor, telling_refusals
from collection.admin.forms import form_for
from collection.batches.removal import delete_upload
from collection.lib.errors import ReflectError
from collection.lib.text import count_of
from collection.models import Dialogue, Job, Study, Upload
from collection.studies.base_turns import checked_rule, set_base_turns
from collection.studies.jobs import cancel_job, restart_job, start_selection
from quality.reports.status import base_turn_counts
from reflect_site.admin.pages import study_page, study_view
from reflect_site.admin.upload_forms import MappingForm, UploadForm
from reflect_site.services.runs import RUNS
from reflect_site.services.settings import apply_settings
from reflect_site.services.uploads import accept_upload, check_again, confirm_upload, mappable_upload

UPLOADS_SHOWN = 10


class SelectionForm(forms.Form):
    model = forms.CharField(label="Sentence model")
    min_score = forms.FloatField(
        label="Minimum score", required=False, help_text="Dialogues whose best turn scores less are skipped."
    )
    min_turns = forms.IntegerField(label="Minimum turns", help_text="Workers see at least this many turns.")
    base_turn = forms.CharField(
        label="Base turn",
        required=False,
        help_text=(
            "first, last or a number, in place of the model's pick. It is for dialogues that have none, "
            "unless you pick again."
        ),
    )
    redo = forms.BooleanField(required=False, label="Pick again where no worker has seen the pick")


@study_view("change_study")
def dialogues_page(request: HttpRequest, study: Study) -> HttpResponse:
    upload = form_for(request, UploadForm, button="upload")
    selection = form_for(request, SelectionForm, button="select", initial=vars(study), auto_id="selection_%s")
    checked = mappable_upload(study)
    # The menus go with either of their form's buttons. A file that has none is confirmed without them.
    button = "confirm" if {"confirm", "encoding"} <= request.POST.keys() else "again"
    mapping = form_for(request, MappingForm, button=button, upload=checked)
    if "confirm" in request.POST and not (mapping.is_bound and checked):
        with telling_refusals(request):
            confirm_upload(study, int(pk) if (pk := request.POST["confirm"]).isdecimal() else None)
        return redirect(request.path)
    for form, save in ((upload, save_upload), (mapping, save_mapping), (selection, save_selection)):
        if form.is_valid():
            try:
                save(request, study, form)
            except ReflectError as error:
                form.add_error(None, str(error))
            else:
                return redirect(request.path)
    uploads = study.uploads.defer("content").select_related("job")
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
    given = form.cleaned_data
    accept_upload(
        study,
        given["file"],
        form.options(),
        dry_run=request.POST["upload"] == "check",
        replace=given["replace"],
        keep_both=given["keep_both"],
        actor=actor(request),
    )


def save_mapping(request: HttpRequest, study: Study, form: Any) -> None:
    given = request.POST.get("again") or request.POST.get("confirm", "")
    pk = int(given) if given.isdecimal() else 0
    if "again" in request.POST:
        check_again(study, pk, form.options())
    elif not confirm_upload(study, pk, form.options()):
        messages.warning(
            request,
            "Nothing is stored yet, because your choices have changed. See what they "
            "give, and then store it.",
        )


@transaction.atomic
def save_selection(request: HttpRequest, study: Study, form: Any) -> None:
    given = form.cleaned_data
    if rule := checked_rule(given.pop("base_turn")):
        done, _ = set_base_turns(study, rule, redo=given["redo"])
        messages.success(request, f"Set {count_of(done, 'base turn')}.")
    apply_settings(study, {key: value for key, value in given.items() if key != "redo"}, actor=actor(request))
    start_selection(study, redo=given["redo"] and not rule, actor=actor(request))
    messages.success(request, "Saved. Selection runs in the background.")


@study_view("change_study", acts_on=None)
@require_POST
def change(request: HttpRequest, study: Study) -> HttpResponse:
    """Each button's name is what it does, and its value is the id of a job or an upload."""

    def named(button: str, rows: Manager[Any]) -> Any:
        pk = request.POST.get(button, "")
        return rows.filter(pk=pk).first() if pk.isdecimal() else None

    job = None
    with telling_refusals(request):
        if job := named("cancel", study.jobs):
            cancel_job(job)
            messages.success(request, "Cancelled. What it had stored stays.")
        elif job := named("restart", study.jobs):
            restart_job(job)
            messages.success(request, "It will start again.")
        elif upload := named("delete", study.uploads):
            messages.success(request, delete_upload(study, upload, actor=actor(request)))
        else:
            raise ReflectError("Nothing was done, because that is no longer there.")
    if job and job.kind in RUNS:
        return redirect("admin:study_run", study.pk, job.kind)
    return redirect("admin:study_dialogues", study.pk)
