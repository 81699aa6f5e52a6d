"""Uploading dialogues and steering selection. The work itself is done in the background."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Count, Manager
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from collection.admin.base import actor, telling_refusals
from collection.admin.forms import form_for
from collection.batches.removal import delete_dialogues
from collection.lib.errors import ReflectError
from collection.lib.text import count_of
from collection.loading.options import read_options
from collection.models import Job, StageNumber, Study
from collection.studies.jobs import cancel_job, restart_job, start_selection
from quality.reports.status import base_turn_counts
from reflect_site.admin.pages import study_page, study_view
from reflect_site.services.settings import apply_settings
from reflect_site.services.uploads import accept_upload, confirm_upload

UPLOADS_SHOWN = 10


class UploadForm(forms.Form):
    file = forms.FileField(label="File of dialogues", max_length=255)
    replace = forms.BooleanField(required=False, label="Replace stored dialogues that have the same ids")
    encoding = forms.CharField(initial="utf-8", required=False, help_text="Of a text file, such as cp1252.")
    columns = forms.CharField(
        label="Column mapping",
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="Only for other names. One on each line, ours first: context=Event",
    )
    stage = forms.TypedChoiceField(
        label="Stage, for MTurk batch results",
        choices=[("", "None"), *StageNumber.choices],
        coerce=int,
        empty_value=None,
        required=False,
    )


class SelectionForm(forms.Form):
    model = forms.CharField(label="Sentence model")
    min_score = forms.FloatField(
        label="Minimum score", required=False, help_text="Dialogues whose best turn scores less are skipped."
    )
    min_turns = forms.IntegerField(label="Minimum turns", help_text="Workers see at least this many turns.")
    redo = forms.BooleanField(required=False, label="Pick again where no worker has seen the pick")


@study_view("change_study")
def dialogues_page(request: HttpRequest, study: Study) -> HttpResponse:
    upload = form_for(request, UploadForm, button="upload")
    selection = form_for(request, SelectionForm, button="select", initial=vars(study))
    if "confirm" in request.POST:
        with telling_refusals(request):
            confirm_upload(study, int(pk) if (pk := request.POST["confirm"]).isdecimal() else None)
        return redirect(request.path)
    for form, save in ((upload, save_upload), (selection, save_selection)):
        if form.is_valid():
            try:
                save(request, study, form.cleaned_data)
            except ReflectError as error:
                form.add_error(None, str(error))
            else:
                return redirect(request.path)
    uploads = study.uploads.defer("content").select_related("job").annotate(stored=Count("dialogues"))
    return study_page(
        request,
        study,
        "dialogues",
        upload=upload,
        selection=selection,
        turns=base_turn_counts(study),
        is_busy=study.jobs.filter(state__in=Job.UNFINISHED).exclude(kind=Job.Kind.FLAGS).exists(),
        picking=study.jobs.filter(kind=Job.Kind.SELECTION).first(),
        uploads=uploads.order_by("-pk")[:UPLOADS_SHOWN],
    )


def save_upload(request: HttpRequest, study: Study, given: dict[str, Any]) -> None:
    accept_upload(
        study,
        given["file"],
        read_options(given["encoding"] or "utf-8", given["columns"].splitlines(), given["stage"]),
        dry_run=request.POST["upload"] == "check",
        replace=given["replace"],
        actor=actor(request),
    )


@transaction.atomic
def save_selection(request: HttpRequest, study: Study, given: dict[str, Any]) -> None:
    apply_settings(study, {key: value for key, value in given.items() if key != "redo"}, actor=actor(request))
    start_selection(study, redo=given["redo"], actor=actor(request))
    messages.success(request, "Saved. Selection runs in the background.")


@study_view("change_study", acts_on=None)
@require_POST
def change(request: HttpRequest, study: Study) -> HttpResponse:
    """Each button's name is what it does, and its value is the id of a job or an upload."""

    def named(button: str, rows: Manager[Any]) -> Any:
        pk = request.POST.get(button, "")
        return rows.filter(pk=pk).first() if pk.isdecimal() else None

    with telling_refusals(request):
        if job := named("cancel", study.jobs):
            cancel_job(job)
            messages.success(request, "Cancelled. What it had stored stays.")
        elif job := named("restart", study.jobs):
            restart_job(job)
            messages.success(request, "It will start again.")
        elif upload := named("delete", study.uploads):
            count = delete_dialogues(study, upload.dialogues.all(), actor=actor(request))
            messages.success(request, f"Deleted {count_of(count, 'dialogue')} of {upload}.")
        else:
            raise ReflectError("Nothing was done, because that is no longer there.")
    return redirect("admin:study_dialogues", study.pk)
