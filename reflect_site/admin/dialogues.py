"""Uploading dialogues and steering selection. The work itself is done in the background."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from collection.lib.errors import ReflectError
from collection.loading.options import read_options
from collection.models import StageNumber, Study
from collection.studies.selection import reopen_picks
from quality.reports.status import base_turn_counts
from reflect_site.admin.pages import study_page, study_view
from reflect_site.services.uploads import accept_upload, confirm_upload, waiting_uploads


class UploadForm(forms.Form):
    file = forms.FileField(label="File of dialogues", max_length=255)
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


class SelectionForm(forms.ModelForm[Study]):
    min_score = forms.FloatField(label="Minimum score", required=False, min_value=-1, max_value=1)
    redo = forms.BooleanField(required=False, label="Pick again where no worker has seen the pick")

    class Meta:
        model = Study
        fields = ["model", "min_score", "min_turns"]


@study_view("change_study")
def dialogues_page(request: HttpRequest, study: Study) -> HttpResponse:
    upload = UploadForm(request.POST, request.FILES) if "upload" in request.POST else UploadForm()
    selection = SelectionForm(request.POST if "select" in request.POST else None, instance=study)
    if "confirm" in request.POST:
        confirm_upload(study)
        return redirect(request.path)
    if upload.is_valid():
        try:
            given = upload.cleaned_data
            options = read_options(
                given["encoding"] or "utf-8", given["columns"].splitlines(), given["stage"]
            )
            accept_upload(study, given["file"], options, dry_run=request.POST["upload"] == "check")
        except ReflectError as error:
            upload.add_error("file", str(error))
        else:
            return redirect(request.path)
    if selection.is_valid():
        study.select_in_background, study.model_error = True, ""
        if selection.cleaned_data["redo"]:
            reopen_picks(study)
        study.save()
        messages.success(request, "Saved. Selection runs in the background.")
        return redirect(request.path)
    turns = base_turn_counts(study)
    is_selecting = study.select_in_background and not study.model_error
    return study_page(
        request,
        study,
        "dialogues",
        upload=upload,
        selection=selection,
        turns=turns,
        done=turns.selected + turns.skipped,
        is_busy=is_selecting or waiting_uploads().filter(study=study).exists(),
        uploads=study.uploads.defer("content").order_by("-pk")[:5],
    )
