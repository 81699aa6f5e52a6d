from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from collection.admin.base import ReadOnlyAdmin
from evaluation.models import Criterion, Output, Rubric


class CriterionInline(admin.StackedInline[Criterion, Rubric]):
    model = Criterion
    extra, min_num, max_num = 0, 1, 10

    def get_formset(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        return super().get_formset(request, obj, validate_min=True, **kwargs)


@admin.register(Rubric)
class RubricAdmin(admin.ModelAdmin[Rubric]):
    list_display = ["name", "rates_inferences", "compares_with_original"]
    inlines = [CriterionInline]


@admin.register(Output)
class OutputAdmin(ReadOnlyAdmin):
    list_display = ["dialogue", "system", "question", "text", "state"]
    list_filter = ["system__study", "system", "state"]
    list_select_related = ["dialogue", "system", "question"]
    readonly_fields = ["settings"]

    def settings(self, output: Output) -> str:
        return str(output.system.settings)
