"""The study's pages in the admin: its settings, its progress and its exports."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from collection.admin.base import CentsField, RecordAdmin
from collection.models import StageNumber, Study, Wording
from collection.money import decimal_amount
from collection.pay.budget import committed_cents
from collection.progress import batch_progress, spending
from collection.studies import reword
from quality.export.caveats import caveats
from quality.export.output import FORMATS, export_lines
from quality.sampling import draw_sample
from quality.status import study_status

admin.site.site_header = admin.site.site_title = "Reflect"
admin.site.index_title = "Studies and review"
admin.site.site_url = None
admin.site.enable_nav_sidebar = False  # Lists and review pages need the width.


def wording_field(kind: Wording.Kind) -> forms.CharField:
    widget = forms.Textarea({"rows": 14, "class": "vLargeTextField"})
    return forms.CharField(label=kind.label, widget=widget, max_length=20_000, help_text="Markdown.")


class StudyForm(forms.ModelForm[Study]):
    budget = CentsField(required=False, help_text="The most that the study may spend, fees included.")
    consent = wording_field(Wording.Kind.CONSENT)
    stage_1 = wording_field(Wording.Kind.STAGE_1)
    stage_2 = wording_field(Wording.Kind.STAGE_2)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial.update({kind: self.instance.wording(kind).text for kind in Wording.Kind.values})
        if self.instance.budget_cents is not None:
            self.initial["budget"] = decimal_amount(self.instance.budget_cents)

    def clean_budget(self) -> int | None:
        cents: int | None = self.cleaned_data["budget"]
        if "budget" in self.changed_data and cents is not None and cents < committed_cents(self.instance):
            raise forms.ValidationError(f"That is too little: {spending(self.instance)}.")
        return cents


@admin.register(Study)
class StudyAdmin(RecordAdmin):
    form = StudyForm
    list_display = ["overview_link", "created_at", "settings"]
    list_display_links = ["settings"]
    fieldsets = [
        (
            None,
            {
                "fields": [
                    "name",
                    "hold_for_review",
                    "votes_required",
                    "spot_check_percent",
                    "seed",
                    "currency",
                ]
            },
        ),
        ("Money", {"fields": ["budget"]}),
        ("What workers read", {"fields": ["consent", "stage_1", "stage_2"]}),
    ]

    @admin.display(description="study", ordering="name")
    def overview_link(self, study: Study) -> str:
        return format_html(
            '<a href="{}"><b>{}</b></a>', reverse("admin:study_overview", args=[study.pk]), study
        )

    def settings(self, study: Study) -> str:
        return "Settings"

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.fieldsets if self.has_change_permission(request, obj) else self.fieldsets[:1]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        frozen = ["currency"] if obj.batches.exists() else []
        if obj.tasks.filter(stage=StageNumber.RESPONSES).exists():
            frozen += ["votes_required", "seed"]
        return frozen

    def save_model(self, request: HttpRequest, obj: Study, form: Any, change: bool) -> None:
        obj.budget_cents = form.cleaned_data["budget"]
        obj.save()
        for kind in Wording.Kind.values:
            reword(obj, kind, form.cleaned_data[kind])
        draw_sample(obj)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view
        return [
            path("<int:pk>/overview/", view(self.overview), name="study_overview"),
            path("<int:pk>/export/<slug:format_name>/", view(self.export), name="study_export"),
            *super().get_urls(),
        ]

    def viewable_study(self, request: HttpRequest, pk: int) -> Study:
        if not self.has_view_permission(request):
            raise PermissionDenied
        return get_object_or_404(Study, pk=pk)

    def overview(self, request: HttpRequest, pk: int) -> HttpResponse:
        study = self.viewable_study(request, pk)
        status = study_status(study)
        context = {
            **self.admin_site.each_context(request),
            "title": str(study),
            "opts": self.opts,
            "study": study,
            "status": status,
            "batches": batch_progress(study),
            "spending": spending(study),
            "caveats": caveats(status, "reflect"),
        }
        return TemplateResponse(request, "admin/overview.html", context)

    def export(self, request: HttpRequest, pk: int, format_name: str) -> Any:
        study = self.viewable_study(request, pk)
        if format_name not in FORMATS:
            raise Http404
        filename = f"{slugify(study.name, allow_unicode=True) or 'study'}-{format_name}.jsonl"
        return StreamingHttpResponse(
            export_lines(study, format_name),
            content_type="application/jsonl; charset=utf-8",
            headers={"Content-Disposition": content_disposition_header(True, filename)},
        )
