"""Starting a model's run as a long job. Its form is made from the options that the run declares."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.text import capfirst

from collection.admin.base import actor
from collection.admin.forms import form_for
from collection.lib.errors import ReflectError
from collection.lib.options import Declared
from collection.lib.text import short_hash
from collection.lib.watching import Watcher
from collection.models import Job, Study
from evaluation.models import Rubric
from reflect_site.admin.pages import study_page, study_view
from reflect_site.services.runs import RUNS, carry_out, start_job

JOBS_SHOWN = 10
FIELD_TYPES: dict[type, Any] = {bool: forms.BooleanField, int: forms.IntegerField, float: forms.FloatField}


def field_for(declared: Declared) -> forms.Field:
    shared: dict[str, Any] = {
        "required": declared.required,
        "initial": declared.default or None,
        "help_text": f"{capfirst(declared.help)}.",
    }
    choices = (
        list(Rubric.objects.order_by("name").values_list("name", flat=True))
        if declared.name == "rubric"
        else declared.choices
    )
    if choices:
        return forms.ChoiceField(choices=[(each, each) for each in ["", *choices]], **shared)
    if declared.long or (declared.kind is list and not declared.commas):
        return forms.CharField(widget=forms.Textarea({"rows": 3}), **shared)
    field: forms.Field = FIELD_TYPES.get(declared.kind, forms.CharField)(**shared)
    return field


class RunForm(forms.Form):
    def __init__(self, *args: Any, kind: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.declared = [each for each in RUNS[kind].options.declared() if not each.is_path]
        self.fields = {each.name: field_for(each) for each in self.declared}

    def usual_fields(self) -> list[forms.BoundField]:
        return [self[each.name] for each in self.declared if not each.rare]

    def rare_fields(self) -> list[forms.BoundField]:
        return [self[each.name] for each in self.declared if each.rare]


@study_view("add_batch")
def run_page(request: HttpRequest, study: Study, kind: str) -> HttpResponse:
    if kind not in RUNS:
        raise Http404
    form, watcher, shown = form_for(request, RunForm, kind=kind), Watcher(only_estimate=True), ""
    if form.is_valid():
        given = {name: value for name, value in form.cleaned_data.items() if value not in (None, "")}
        try:
            carry_out(kind, study, given, watcher)
        except ReflectError as error:
            form.add_error(None, str(error))
        else:
            shown = short_hash(given, watcher.notes)
            if request.POST.get("confirm") == shown:
                messages.success(request, f"Started: {start_job(kind, study, given, actor=actor(request))}.")
                return redirect(request.path)
            if "confirm" in request.POST:
                messages.warning(request, "Nothing was started, because what it would do has changed.")
    jobs = list(study.jobs.filter(kind__in=RUNS).order_by("-pk")[:JOBS_SHOWN])
    return study_page(
        request,
        study,
        "runs",
        kind=kind,
        kinds=[(each, Job.Kind(each).label) for each in RUNS],
        help=RUNS[kind].help,
        form=form,
        estimate=watcher.notes,
        shown=shown,
        jobs=jobs,
        is_busy=any(job.is_unfinished for job in jobs),
    )
