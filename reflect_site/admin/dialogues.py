"""Uploading dialogues and steering selection. The work itself is done in the background."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from collection.errors import ReflectError
from collection.loading.uploads import accept_upload, waiting_uploads
from collection.models import Study
from collection.selection import reopen_picks
from quality.status import base_turn_counts
from reflect_site.admin.pages import study_page, study_view


class UploadForm(forms.Form):
    file = forms.FileField(label="File of dialogues", max_length=255)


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
    if upload.is_valid():
        try:
            accept_upload(study, upload.cleaned_data["file"])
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
