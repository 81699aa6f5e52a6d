"""A study's settings, as a form and as a file."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.http import require_POST, require_safe

from collection.lib.errors import ReflectError
from collection.lib.sources import Source
from collection.models import Study
from reflect_site.actions.studies import Apply
from reflect_site.admin.downloads import download
from reflect_site.admin.page_caller import Page
from reflect_site.admin.pages import study_page, study_view
from reflect_site.admin.settings_form import SettingsForm, wording_preview
from reflect_site.services.settings import (
    rename_study,
    settings_file,
)
from reflect_site.services.stalls import unreviewed_work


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
                action = Apply(study=study.name, path=Source("the form", edits))
                changed = Page(request).perform(action).data["changed"]
        except ReflectError as error:
            form.refuse(error)
        else:
            names = ", ".join(["name"] * renamed + changed).replace("_", " ")
            messages.success(
                request, f"Saved: {names}." if names else "The study already has these settings."
            )
            if "hold_for_review" in changed:
                for stall in unreviewed_work(Study.objects.get(pk=study.pk)):
                    messages.warning(request, f"{stall.problem} Release it under Unreviewed Stage 1 work.")
            return redirect("admin:collection_study_change", study.pk)
    return study_page(request, study, "settings", form=form)


@study_view("view_study")
@require_safe
def download_settings(request: HttpRequest, study: Study) -> HttpResponseBase:
    return download(study, "settings.yaml", "application/yaml", [settings_file(study)])


@study_view("view_study", acts_on=None)
@require_POST
def preview_wording(request: HttpRequest, study: Study) -> HttpResponse:
    return HttpResponse(wording_preview(study, request.POST.get("kind", ""), request.POST.get("text", "")))
