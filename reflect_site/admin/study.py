"""The list of studies, and the addresses of each study's pages."""

from typing import Any, cast

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from collection.admin.base import RecordAdmin, actor
from collection.admin.scoping import ITSELF, study_labels
from collection.lib.errors import ReflectError
from collection.models import Study
from collection.studies.catalog import ensure_study
from collection.studies.ready_designs import NAMES, ready_designs
from reflect_site.admin import (
    action_pages,
    adjudication,
    dashboard,
    dialogues,
    downloads,
    fair_pay,
    invites,
    jobs,
    members,
    notifications,
    packs,
    previews,
    ratings,
    runs,
    settings,
    talks,
    team,
    tokens,
    uploads,
)
from reflect_site.services.settings import apply_settings, unused_name


def design_choices() -> list[tuple[str, str]]:
    return [
        (name, format_html("<b>{}.</b> {}", each.title, each.summary))
        for name, each in ready_designs().items()
    ]


class NewStudyForm(forms.ModelForm[Study]):
    design = forms.ChoiceField(
        label="Start from",
        choices=design_choices,
        initial=NAMES[0],
        required=False,
        widget=forms.RadioSelect,
        help_text="You can change any of this under Settings.",
    )

    def clean_name(self) -> str:
        try:
            return unused_name(self.cleaned_data["name"])
        except ReflectError as error:
            raise forms.ValidationError(str(error)) from error


class StudyAdmin(RecordAdmin):
    study_path = ITSELF
    list_display = ["created_at", "archived", "settings"]
    list_filter = ["archived"]
    list_display_links = ["settings"]
    form = NewStudyForm
    fields = ["name", "design"]
    add_form_template = "admin/study/new.html"

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        labels = study_labels(actor(request))

        @admin.display(description="study", ordering="name")
        def dashboard_link(study: Study) -> str:
            address = reverse("admin:study_overview", args=[study.pk])
            return format_html('<a href="{}"><b>{}</b></a>', address, labels.get(study.pk, study))

        return [dashboard_link, *self.list_display]

    def settings(self, study: Study) -> str:
        return "Settings"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("collection.add_study")

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        return cast(HttpResponse, settings.settings_page(request, self.item_for(request, object_id).pk))

    def subject_of(self, study: Study) -> Study:
        """Gives no stored row, because the settings form finds for itself which fields were overtaken."""
        return Study(pk=0)

    def save_model(self, request: HttpRequest, obj: Study, form: Any, change: bool) -> None:
        study = ensure_study(obj.name)
        obj.pk = study.pk
        if name := form.cleaned_data["design"]:
            design = ready_designs()[name].settings_in(study.language)
            apply_settings(study, design, actor=actor(request))

    def response_add(self, request: HttpRequest, obj: Study, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect("admin:study_upload", obj.pk)

    def get_urls(self) -> list[URLPattern]:
        pages = {
            "overview": ("overview/", dashboard.dashboard),
            "dialogues": ("dialogues/", dialogues.dialogues_page),
            "upload": ("dialogues/add/", uploads.upload_page),
            "base_turns": ("dialogues/base-turns/", dialogues.base_turns_page),
            "job": ("job/", jobs.change_job),
            "review": ("review/", dashboard.review_page),
            "exports": ("export/", dashboard.exports_page),
            "runs": ("models/", runs.runs_page),
            "wording_preview": ("wording/", settings.preview_wording),
            "settings_file": ("settings.yaml", settings.download_settings),
            "action": ("do/<slug:name>/", action_pages.action_page),
            "previews": ("preview/", previews.previews_page),
            "preview": ("preview/<int:stage>/<slug:name>/", previews.stage_preview),
            "batch_preview": ("batch/<int:batch_id>/preview/<slug:name>/", previews.batch_preview),
            "invites": ("batch/<int:batch_id>/invites/", invites.invites_page),
            "members": ("members/", members.members_page),
            "notifications": ("notifications/", notifications.notifications_page),
            "fair_pay": ("fair-pay/", fair_pay.fair_pay_page),
            **ratings.ROUTES,
            **talks.ROUTES,
            **team.ROUTES,
            **adjudication.ROUTES,
            **downloads.ROUTES,
            **packs.ROUTES,
        }
        view = self.admin_site.admin_view
        return [
            *(
                path(f"<int:pk>/{route}", view(page), name=f"study_{name}")
                for name, (route, page) in pages.items()
            ),
            path("do/token/", view(tokens.tokens_page), name="tokens"),
            path("do/<slug:name>/", view(action_pages.action_page), name="action"),
            path("unpacking/<int:job_id>/", view(packs.unpacking_page), name="unpacking"),
            path("webhooks/", view(notifications.webhooks_page), name="webhooks"),
            path("doctor/", view(dashboard.doctor), name="doctor"),
            *super().get_urls(),
        ]
