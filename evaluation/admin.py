from typing import Any

from django.contrib import admin
from django.core.exceptions import ValidationError
from django.forms import BaseInlineFormSet
from django.http import HttpRequest

from collection.admin.base import ReadOnlyAdmin
from collection.lib.shapes import BadSetting
from evaluation.models import Call, Criterion, Output, Rubric
from evaluation.ratings.rubrics import check_criteria


class CriteriaFormSet(BaseInlineFormSet[Criterion, Rubric, Any]):
    def clean(self) -> None:
        super().clean()
        kept = [
            form.instance
            for form in self.forms
            if form.is_valid() and form.cleaned_data and not form.cleaned_data.get("DELETE")
        ]
        try:
            check_criteria(self.instance.target, kept)
        except BadSetting as error:
            raise ValidationError(str(error)) from error


class CriterionInline(admin.StackedInline[Criterion, Rubric]):
    model = Criterion
    formset = CriteriaFormSet
    extra, min_num, max_num = 0, 1, 10

    def get_formset(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        return super().get_formset(request, obj, validate_min=True, **kwargs)


@admin.register(Rubric)
class RubricAdmin(admin.ModelAdmin[Rubric]):
    list_display = ["name", "target", "raters"]
    inlines = [CriterionInline]


@admin.register(Output)
class OutputAdmin(ReadOnlyAdmin):
    list_display = ["dialogue", "system", "question", "text", "state"]
    list_filter = ["system__study", "system", "state"]
    list_select_related = ["dialogue", "system", "question"]
    readonly_fields = ["settings"]

    def settings(self, output: Output) -> str:
        return str(output.system.settings)


@admin.register(Call)
class CallAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "rater", "answers"]
    list_filter = ["rater__round__study", "rater"]
    list_select_related = ["rater"]
    fields = ["rater", "settings", "prompt", "swapped", "raw_reply", "answers"]
    readonly_fields = ["settings"]

    def settings(self, call: Call) -> str:
        return "\n".join(f"{name}: {value}" for name, value in call.rater.settings.items())
