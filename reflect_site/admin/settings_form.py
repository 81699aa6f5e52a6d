"""A study's settings as a form. It only gathers text: `apply_settings` holds the rules."""

from typing import Any

from django import forms
from django.http import QueryDict

from collection.lib.shapes import BadSetting
from collection.models import StageNumber, Study, Wording
from collection.studies.settings import frozen_settings
from reflect_site.services.settings import read_settings

GROUPS = {
    "The study": ["name", "votes_required", "hold_for_review", "block_paste", "spot_check_percent", "seed"],
    "Money": ["currency", "budget", "target_hourly_rate"],
}


class QuestionForm(forms.Form):
    dimension = forms.CharField()
    text = forms.CharField(label="Question")


class CheckForm(forms.Form):
    stage = forms.TypedChoiceField(choices=StageNumber, coerce=int, initial=StageNumber.INFERENCES)
    text = forms.CharField(label="Question")
    right_answer = forms.CharField()
    wrong_answers = forms.CharField(widget=forms.Textarea({"rows": 3}), help_text="One on each line.")


def rows_of(form: type[forms.Form], prefix: str, data: QueryDict | None, initial: list[Any]) -> Any:
    """The rows are unbound if the page didn't have them, as when they were frozen."""
    formset = forms.formset_factory(form, can_delete=True, can_delete_extra=False, max_num=50)
    was_shown = data is not None and f"{prefix}-TOTAL_FORMS" in data
    return formset(data if was_shown else None, prefix=prefix, initial=initial)


def kept_rows(formset: Any) -> list[dict[str, Any]]:
    filled = (form.cleaned_data for form in formset if form not in formset.deleted_forms)
    return [{key: value for key, value in row.items() if key != "DELETE"} for row in filled if row]


class SettingsForm(forms.Form):
    name = forms.CharField(max_length=100)
    budget = forms.CharField(required=False, help_text="The most that the study may spend, fees included.")
    target_hourly_rate = forms.CharField(help_text="Fair pay tops workers up to this.")

    def __init__(self, study: Study, data: QueryDict | None = None) -> None:
        stored = read_settings(study)
        super().__init__(data, initial={"name": study.name, **stored, **stored["wording"]})
        own = [name for names in GROUPS.values() for name in names if name not in self.fields]
        self.fields |= forms.fields_for_model(Study, own)
        for kind, label in Wording.Kind.choices:
            widget = forms.Textarea({"rows": 12})
            self.fields[kind] = forms.CharField(label=label, widget=widget, help_text="Markdown.")
        self.frozen = frozen_settings(study)
        for name in self.frozen.keys() & self.fields.keys():
            # A value that was typed before it froze goes on to be refused, with the reason.
            self.fields[name].disabled = name not in self.data
            self.fields[name].help_text = self.frozen[name]
        checks = [each | {"wrong_answers": "\n".join(each["wrong_answers"])} for each in stored["checks"]]
        self.questions = rows_of(QuestionForm, "questions", data, stored["questions"])
        self.checks = rows_of(CheckForm, "check_questions", data, checks)

    def groups(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(title, [self[name] for name in names]) for title, names in GROUPS.items()]

    def wording(self) -> list[forms.BoundField]:
        return [self[kind] for kind in Wording.Kind.values]

    def clean(self) -> None:
        if any(rows.is_bound and not rows.is_valid() for rows in (self.questions, self.checks)):
            self.add_error(None, "Nothing was saved. A question below is incomplete.")

    def settings(self) -> dict[str, Any]:
        given = {name: value for name, value in self.cleaned_data.items() if name != "name"}
        given["wording"] = {kind: given.pop(kind) for kind in Wording.Kind.values}
        if self.questions.is_bound:
            given["questions"] = kept_rows(self.questions)
        if self.checks.is_bound:
            given["checks"] = [
                each | {"wrong_answers": list(filter(str.strip, each["wrong_answers"].splitlines()))}
                for each in kept_rows(self.checks)
            ]
        return given

    def refuse(self, error: BadSetting) -> None:
        self.add_error(None, f"Nothing was saved. {error}")
        if (name := str(error.path[-1])) in self.fields:
            self.add_error(name, error.problem)
