"""A study's settings, and the addresses of its other pages."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from collection.admin.base import CentsField, RecordAdmin
from collection.lib.money import decimal_amount, format_money
from collection.models import CheckQuestion, Question, StageNumber, Study, Wording
from collection.models.studies import MOST_QUESTIONS
from collection.pay.budget import committed_cents
from collection.studies.catalog import add_defaults, has_work, reword
from quality.review.sampling import draw_sample
from reflect_site.admin import dashboard, dialogues, downloads, fair_pay, launching, previews, ratings


def wording_field(kind: Wording.Kind) -> forms.CharField:
    widget = forms.Textarea({"rows": 14, "class": "vLargeTextField"})
    return forms.CharField(label=kind.label, widget=widget, max_length=20_000, help_text="Markdown.")


class NewStudyForm(forms.ModelForm[Study]):
    pass


class StudyForm(forms.ModelForm[Study]):
    budget = CentsField(required=False, help_text="The most that the study may spend, fees included.")
    target_hourly_rate = CentsField(help_text="Fair pay tops workers up to this.")
    consent = wording_field(Wording.Kind.CONSENT)
    stage_1 = wording_field(Wording.Kind.STAGE_1)
    stage_2 = wording_field(Wording.Kind.STAGE_2)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial.update({kind: self.instance.wording(kind).text for kind in Wording.Kind.values})
        self.initial["target_hourly_rate"] = decimal_amount(self.instance.target_hourly_cents)
        if self.instance.budget_cents is not None:
            self.initial["budget"] = decimal_amount(self.instance.budget_cents)

    def clean_budget(self) -> int | None:
        cents: int | None = self.cleaned_data["budget"]
        committed = committed_cents(self.instance)
        if "budget" in self.changed_data and cents is not None and cents < committed:
            least = format_money(committed, self.instance.currency)
            raise forms.ValidationError(f"The study has already committed {least}.")
        return cents


class QuestionInline(admin.TabularInline[Question, Study]):
    model = Question
    fields = ["dimension", "text"]
    extra, min_num, max_num = 0, 1, MOST_QUESTIONS
    verbose_name_plural = "Questions (frozen once a worker has seen a task)"

    def get_formset(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        counted = self.has_change_permission(request, obj)  # A frozen inline's maximum is zero.
        return super().get_formset(request, obj, validate_min=counted, validate_max=counted, **kwargs)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        is_frozen = obj is not None and has_work(obj)
        return not is_frozen and super().has_change_permission(request, obj)

    has_add_permission = has_delete_permission = has_change_permission


class CheckQuestionInline(admin.StackedInline[CheckQuestion, Study]):
    model = CheckQuestion
    extra, max_num = 0, 10
    verbose_name_plural = "Comprehension check (optional; asked before a worker's first task)"


class StudyAdmin(RecordAdmin):
    list_display = ["dashboard_link", "created_at", "settings"]
    list_display_links = ["settings"]
    change_form_template = "admin/study/settings.html"
    fieldsets = [
        (None, {"fields": ["name", "votes_required", "hold_for_review", "block_paste"]}),
        ("Spot check", {"fields": ["spot_check_percent", "seed"]}),
        ("Money", {"fields": ["currency", "budget", "target_hourly_rate"]}),
        ("What workers read", {"fields": ["consent", "stage_1", "stage_2"]}),
    ]

    @admin.display(description="study", ordering="name")
    def dashboard_link(self, study: Study) -> str:
        return format_html(
            '<a href="{}"><b>{}</b></a>', reverse("admin:study_overview", args=[study.pk]), study
        )

    def settings(self, study: Study) -> str:
        return "Settings"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("collection.add_study")

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        return super().get_form(request, obj, change, **kwargs, form=StudyForm if obj else NewStudyForm)

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj is None:
            return [(None, {"fields": ["name"]})]
        return self.fieldsets if self.has_change_permission(request, obj) else self.fieldsets[:2]

    def get_inlines(self, request: HttpRequest, obj: Any = None) -> Any:
        return [QuestionInline, CheckQuestionInline] if obj else []

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        frozen = ["currency"] if obj and obj.batches.exists() else []
        # A Stage 2 batch is priced by the votes, and lots are drawn from the seed.
        if obj and any(
            rows.filter(stage=StageNumber.RESPONSES).exists() for rows in (obj.batches, obj.tasks)
        ):
            frozen += ["votes_required", "seed"]
        return frozen

    def save_model(self, request: HttpRequest, obj: Study, form: Any, change: bool) -> None:
        if not change:
            obj.save()
            add_defaults(obj)
            return
        obj.budget_cents = form.cleaned_data["budget"]
        obj.target_hourly_cents = form.cleaned_data["target_hourly_rate"]
        obj.save()
        for kind in Wording.Kind.values:
            reword(obj, kind, form.cleaned_data[kind])
        draw_sample(obj)

    def save_formset(self, request: HttpRequest, form: Any, formset: Any, change: bool) -> None:
        questions = form.instance.questions
        if formset.model is Question:
            last = questions.aggregate(last=Max("position", default=0))["last"]
            for position, added in enumerate(formset.extra_forms, start=last + 1):
                added.instance.position = position
        formset.save()
        for position, question in enumerate(questions.all(), start=1):
            questions.filter(pk=question.pk).update(position=position)

    def response_add(self, request: HttpRequest, obj: Study, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect("admin:study_dialogues", obj.pk)

    def get_urls(self) -> list[URLPattern]:
        pages = {
            "overview": ("overview/", dashboard.dashboard),
            "dialogues": ("dialogues/", dialogues.dialogues_page),
            "previews": ("preview/", previews.previews_page),
            "preview": ("preview/<int:stage>/<slug:name>/", previews.preview),
            "launch": ("launch/", launching.launch_page),
            "batch": ("batch/<int:batch_id>/", launching.change_batch),
            "invites": ("batch/<int:batch_id>/invites/", launching.invites_page),
            "fair_pay": ("fair-pay/", fair_pay.fair_pay_page),
            "ratings": ("ratings/", ratings.ratings_page),
            "ratings_csv": ("ratings/csv/", ratings.ratings_csv),
            "ratings_chart": ("ratings/<int:number>/<slug:name>.svg", ratings.chart),
            "owed": ("owed/", downloads.owed),
            "report": ("report/", downloads.report),
            "export": ("export/<slug:format_name>/", downloads.export),
        }
        view = self.admin_site.admin_view
        return [
            *(
                path(f"<int:pk>/{route}", view(page), name=f"study_{name}")
                for name, (route, page) in pages.items()
            ),
            path("doctor/", view(dashboard.doctor), name="doctor"),
            *super().get_urls(),
        ]
