"""Adding a file of dialogues: choose it, check how it reads, and store it. A job does the reading."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from collection.admin.base import actor, telling_refusals
from collection.admin.forms import form_for
from collection.lib.errors import ReflectError
from collection.models import Dialogue, Study, Upload
from reflect_site.actions.loading import Load
from reflect_site.actions.uploads import (
    accept_upload,
    check_again,
    confirm_upload,
    discard_uploads,
    mappable_upload,
    open_uploads,
)
from reflect_site.admin.pages import posted_key, study_page, study_view
from reflect_site.admin.upload_forms import MappingForm, RuleForm, UploadForm


@study_view("change_study")
def upload_page(request: HttpRequest, study: Study) -> HttpResponse:
    if {"skip", "discard"} & request.POST.keys():
        with telling_refusals(request):
            if "skip" in request.POST:
                check_again(study, posted_key(request, "skip"), {"skip_invalid": True})
            else:
                discard_uploads(study, pk=posted_key(request, "discard"))
        return redirect(request.path)
    checked, button = mappable_upload(study), "confirm" if "confirm" in request.POST else "again"
    if button in request.POST and not (checked and checked.pk == posted_key(request, button)):
        messages.error(request, "Nothing was done: that file has been stored or put aside meanwhile.")
        return redirect("admin:study_dialogues", study.pk)
    form = form_for(request, UploadForm, button="upload")
    mapping = form_for(request, MappingForm, button=button, upload=checked)
    rule = form_for(request, RuleForm, button=button, may_be_none=True)
    try:
        if form.is_valid():
            return accepted(request, study, form)
        if mapping.is_valid() and rule.is_valid():
            return read_or_stored(request, study, mapping, rule)
    except ReflectError as error:
        (form if form.is_bound else mapping).refuse(error)
    return study_page(
        request,
        study,
        "upload",
        form=form,
        upload=None if form.is_bound else open_uploads(study).last(),
        checked=checked,
        mapping=mapping,
        rule=rule,
        previews=[Dialogue(**each) for each in checked.preview] if checked else [],
    )


def following(upload: Upload) -> HttpResponse:
    """Goes to the study's dialogues, where the file's progress and outcome stand at the top."""
    return redirect(reverse("admin:study_dialogues", args=[upload.study_id], query={"file": upload.pk}))


def accepted(request: HttpRequest, study: Study, form: Any) -> HttpResponse:
    action = Load.read(form.given() | {"study": study.name})
    upload = accept_upload(action, dry_run=request.POST["upload"] != "store", actor=actor(request))
    return redirect(request.path) if upload.dry_run else following(upload)


def read_or_stored(request: HttpRequest, study: Study, mapping: MappingForm, rule: RuleForm) -> HttpResponse:
    if "again" in request.POST:
        check_again(study, posted_key(request, "again"), mapping.changes())
    elif upload := confirm_upload(study, posted_key(request, "confirm"), mapping.changes(), rule.rule()):
        return following(upload)
    else:
        reason = "Nothing is stored yet, because your choices have changed."
        messages.warning(request, f"{reason} See what they give, and then store it.")
    return redirect(request.path)
