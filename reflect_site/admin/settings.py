"""A study's settings, their file, and copying, archiving and deleting the study."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.http import require_POST, require_safe

from collection.admin.base import actor, telling_refusals
from collection.lib.errors import ReflectError
from collection.lib.shapes import BadSetting
from collection.lib.yaml_files import MAX_BYTES
from collection.models import Study
from reflect_site.admin.downloads import download
from reflect_site.admin.pages import study_page, study_view
from reflect_site.admin.settings_form import SettingsForm
from reflect_site.services.deletion import archive_study, delete_study
from reflect_site.services.settings import (
    apply_settings,
    apply_settings_file,
    copy_study,
    rename_study,
    settings_file,
)
from reflect_site.services.stalls import work_still_held


def to_settings(study: Study) -> HttpResponse:
    return redirect("admin:collection_study_change", study.pk)


def tell_changes(request: HttpRequest, changed: list[str]) -> None:
    names = ", ".join(changed).replace("_", " ")
    messages.success(request, f"Saved: {names}." if changed else "The study already has these settings.")


@study_view("view_study")
def settings_page(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST" and not request.user.has_perm("collection.change_study"):
        raise PermissionDenied
    form = SettingsForm(study, request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            with transaction.atomic():
                edits = form.edits()
                renamed = rename_study(study, edits.pop("name", study.name))
                changed = apply_settings(study, edits, actor=actor(request))
        except BadSetting as error:
            form.refuse(error)
        except ReflectError as error:
            form.add_error("name", str(error))
        else:
            tell_changes(request, ["name"] * renamed + changed)
            if "hold_for_review" in changed:
                for stall in work_still_held(study):
                    messages.warning(request, f"{stall.problem} Release it under Unreviewed Stage 1 work.")
            return to_settings(study)
    return study_page(request, study, "settings", form=form)


@study_view("view_study")
@require_safe
def download_settings(request: HttpRequest, study: Study) -> HttpResponseBase:
    return download(study, "settings.yaml", "application/yaml", [settings_file(study)])


@study_view("change_study")
@require_POST
def upload_settings(request: HttpRequest, study: Study) -> HttpResponse:
    with telling_refusals(request, "Nothing was saved. "):
        if (file := request.FILES.get("file")) is None:
            raise ReflectError("Choose a settings file first.")
        content = file.read(MAX_BYTES + 1)
        tell_changes(request, apply_settings_file(study.name, content, file.name or "", actor=actor(request)))
    return to_settings(study)


@study_view("add_study")
@require_POST
def copy(request: HttpRequest, study: Study) -> HttpResponse:
    with telling_refusals(request):
        made = copy_study(study, request.POST.get("name", ""), actor=actor(request))
        messages.success(request, f"The study {made} has the settings of {study}. Add its dialogues here.")
        return redirect("admin:study_dialogues", made.pk)
    return to_settings(study)


@study_view("change_study")
@require_POST
def archive(request: HttpRequest, study: Study) -> HttpResponse:
    with telling_refusals(request):
        archived = "undo" not in request.POST
        archive_study(study, archived=archived, actor=actor(request))
        messages.success(request, f"The study {study} is {'archived' if archived else 'back'}.")
    return to_settings(study)


@study_view("delete_study")
@require_POST
def delete(request: HttpRequest, study: Study) -> HttpResponse:
    with telling_refusals(request):
        delete_study(study, typed_name=request.POST.get("name", ""))
        messages.success(request, f"Deleted {study}.")
        return redirect("admin:index")
    return to_settings(study)
