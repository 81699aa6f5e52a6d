from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_safe

from collection.admin.forms import form_for
from collection.lib.errors import ReflectError
from collection.lib.spreadsheets import csv_lines
from collection.loading.containers import check_size
from collection.loading.options import read_options
from collection.models import Study
from evaluation.models import Rubric
from evaluation.ratings.export import rating_rows
from evaluation.ratings.label_files import load_labels, mappable_fields
from reflect_site.admin.downloads import download
from reflect_site.admin.pages import study_page, study_view
from reflect_site.services.results import study_tables, view_of


@study_view("view_study")
@require_safe
def ratings_page(request: HttpRequest, study: Study) -> HttpResponse:
    """It shows one round, since each takes a while to work out."""
    rounds = list(study.rounds.all())
    chosen = [each for each in rounds if str(each.number) == request.GET.get("round")] or rounds[-1:]
    view = view_of(chosen[0]) if chosen else None
    return study_page(request, study, "ratings", rounds=rounds, view=view, tables=study_tables(study))


@study_view("view_study")
@require_safe
def ratings_csv(request: HttpRequest, study: Study) -> StreamingHttpResponse:
    return download(study, "ratings.csv", "text/csv", csv_lines(rating_rows(study)))


@study_view("view_study")
@require_safe
def chart(request: HttpRequest, study: Study, number: int, name: str) -> StreamingHttpResponse:
    drawn = view_of(get_object_or_404(study.rounds, number=number)).charts
    if name not in drawn:
        raise Http404
    return download(study, f"round-{number}-{name}.svg", "image/svg+xml", [drawn[name]])


class LabelsForm(forms.Form):
    file = forms.FileField(help_text="With dialogue_id, turn, rater and a column for each criterion.")
    rubric = forms.ModelChoiceField(Rubric.objects.order_by("name"))
    round = forms.IntegerField(
        required=False,
        min_value=1,
        help_text="The number of the round that they join. Empty for the latest that fits.",
    )
    as_model = forms.CharField(
        label="The model that made them", required=False, help_text="Empty if people did."
    )
    random_sample = forms.BooleanField(
        label="A random sample",
        required=False,
        help_text="Tick it only if its items were drawn at random. People's labels then correct a model.",
    )
    columns = forms.CharField(
        label="Column mapping",
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="One on each line, ours first: rater=Annotator",
    )
    pass_mark = forms.IntegerField(
        required=False, help_text="A percentage, if these are the right answers of a new qualification round."
    )
    roster = forms.CharField(required=False, help_text="The roster that those who pass it join.")
    encoding = forms.CharField(initial="utf-8")


@study_view("change_study")
def load_labels_page(request: HttpRequest, study: Study) -> HttpResponse:
    form = form_for(request, LabelsForm)
    if form.is_valid():
        given = form.cleaned_data
        file, rubric = given["file"], given["rubric"]
        try:
            check_size(file.size, file.name)
            options = read_options(
                given["encoding"],
                given["columns"].splitlines(),
                None,
                own_fields=mappable_fields(rubric),
                asker="page",
            )
            messages.success(
                request,
                load_labels(
                    study,
                    rubric,
                    file.read(),
                    file.name,
                    options,
                    **{
                        name: given[name]
                        for name in ("as_model", "pass_mark", "roster", "random_sample", "round")
                    },
                ).summary,
            )
            return redirect("admin:study_ratings", study.pk)
        except ReflectError as error:
            form.add_error(None, str(error))
    return study_page(request, study, "load_labels", form=form)
