"""A study's settings as a form. It only gathers text: `apply_settings` holds the rules."""

import json
from typing import Any, cast

from django import forms
from django.http import QueryDict
from django.utils.text import Truncator

from collection.lib.shapes import BadSetting
from collection.lib.text import listed, short_hash
from collection.models import StageNumber, Study, Wording
from collection.studies.settings import frozen_settings
from evaluation.models import Rubric
from evaluation.ratings.known_items import MOST_ITEMS
from reflect_site.services.settings import read_settings
from reflect_site.services.settings_schema import cleaned

GROUPS = {
    "The study": [
        "name",
        "language",
        "responder",
        "votes_required",
        "hold_for_review",
        "block_paste",
        "spot_check_percent",
        "seed",
    ],
    "Checks and flags": ["planted_percent", "hold_back_on_concern", "abusive_terms"],
    "Money": ["currency", "budget", "target_hourly_rate"],
}
# The settings that are lists of rows, each with its heading on the page.
ROWS = {
    "questions": "Questions",
    "checks": "Comprehension check",
    "planted_items": "Planted checks for rating rounds",
}


class QuestionForm(forms.Form):
    dimension = forms.CharField()
    text = forms.CharField(label="Question")


class CheckForm(forms.Form):
    stage = forms.TypedChoiceField(choices=StageNumber, coerce=int, initial=StageNumber.INFERENCES)
    text = forms.CharField(label="Question")
    right_answer = forms.CharField()
    wrong_answers = forms.CharField(widget=forms.Textarea({"rows": 3}), help_text="One on each line.")


def rubric_choices() -> list[tuple[str, str]]:
    rubrics = Rubric.objects.order_by("name").prefetch_related("criteria")
    return [
        ("", ""),
        *((each.name, f"{each} ({', '.join(map(str, each.criteria.all()))})") for each in rubrics),
    ]


class PlantedItemForm(forms.Form):
    rubric = forms.ChoiceField(choices=rubric_choices)
    text = forms.CharField(label="What raters see", widget=forms.Textarea({"rows": 2}))
    answers = forms.CharField(
        label="Right answers",
        widget=forms.Textarea({"rows": 2}),
        help_text="A criterion's key and its answer on each line, as in “sensible: no”.",
    )

    def clean_answers(self) -> dict[str, str]:
        pairs = [line.partition(":") for line in listed(self.cleaned_data["answers"], "\n")]
        answers = {key.strip().lower(): answer.strip() for key, _, answer in pairs}
        if len(answers) < len(pairs) or not all(answers.values()):
            raise forms.ValidationError("Give each key once, followed by a colon and its answer.")
        return answers


def rows_of(form: type[forms.Form], prefix: str, data: QueryDict | None, initial: list[Any]) -> Any:
    """The rows are unbound if the page didn't have them, as when they were frozen."""
    formset = forms.formset_factory(form, can_delete=True, can_delete_extra=False, max_num=MOST_ITEMS)
    was_shown = data is not None and f"{prefix}-TOTAL_FORMS" in data
    # Posted rows get no initial values, since the page may have had other rows than the study has now.
    return formset(data, prefix=prefix) if was_shown else formset(prefix=prefix, initial=initial)


def kept_forms(formset: Any) -> list[forms.Form]:
    return [form for form in formset if form.cleaned_data and form not in formset.deleted_forms]


def kept_rows(formset: Any) -> list[dict[str, Any]]:
    return [
        {key: value for key, value in form.cleaned_data.items() if key != "DELETE"}
        for form in kept_forms(formset)
    ]


def flattened(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key != "wording"} | dict(settings["wording"])


class SettingsForm(forms.Form):
    name = forms.CharField(max_length=100)
    budget = forms.CharField(required=False, help_text="The most that the study may spend, fees included.")
    target_hourly_rate = forms.CharField(help_text="Fair pay tops workers up to this.")

    shown = forms.JSONField(
        required=False, widget=forms.HiddenInput, help_text="A hash of each value on the page."
    )

    def __init__(self, study: Study, data: QueryDict | None = None) -> None:
        stored = read_settings(study)
        self.stored = flattened({"name": study.name, **stored})
        self.hashes = {key: short_hash(value) for key, value in self.stored.items()}
        super().__init__(
            data.copy() if data else None,
            initial=self.stored | {"shown": self.hashes, "abusive_terms": study.abusive_terms},
        )
        own = [name for names in GROUPS.values() for name in names if name not in self.fields]
        self.fields |= forms.fields_for_model(
            Study, own, widgets={"abusive_terms": forms.Textarea({"rows": 3})}
        )
        self.fields["planted_percent"].required = False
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
        planted = [
            each | {"answers": "\n".join(map(": ".join, each["answers"].items()))}
            for each in stored["planted_items"]
        ]
        self.planted_items = rows_of(PlantedItemForm, "planted_items", data, planted)

    def groups(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(title, [self[name] for name in names]) for title, names in GROUPS.items()]

    def wording(self) -> list[forms.BoundField]:
        return [self[kind] for kind in Wording.Kind.values]

    def clean(self) -> None:
        for key in ROWS:
            if (rows := getattr(self, key)).is_bound and not rows.is_valid():
                self.point_to_rows(key)

    def point_to_rows(self, key: str) -> None:
        self.add_error(None, f"Nothing was saved. Please check the marked field under “{ROWS[key]}”.")

    def settings(self) -> dict[str, Any]:
        given = {name: value for name, value in self.cleaned_data.items() if name not in {"name", "shown"}}
        if given["planted_percent"] is None:
            del given["planted_percent"]
        given["wording"] = {kind: given.pop(kind) for kind in Wording.Kind.values}
        if self.questions.is_bound:
            given["questions"] = kept_rows(self.questions)
        if self.checks.is_bound:
            given["checks"] = [
                each | {"wrong_answers": list(filter(str.strip, each["wrong_answers"].splitlines()))}
                for each in kept_rows(self.checks)
            ]
        if self.planted_items.is_bound:
            given["planted_items"] = kept_rows(self.planted_items)
        return given

    def edits(self) -> dict[str, Any]:
        """The settings that the person changed on the page, with the name if they changed that.

        What they left alone may have been changed by someone else meanwhile, and must stay so.
        """
        given = flattened({"name": self.cleaned_data["name"], **cleaned(self.settings())})
        shown = self.cleaned_data["shown"] if isinstance(self.cleaned_data["shown"], dict) else self.hashes
        edits = {key: value for key, value in given.items() if short_hash(value) != shown.get(key)}
        overtaken = [
            key
            for key, value in edits.items()
            if shown.get(key) != self.hashes[key] and value != self.stored[key]
        ]
        if overtaken:
            # The page now tells of these changes, so saving again goes through.
            cast(QueryDict, self.data)["shown"] = json.dumps(
                shown | {key: self.hashes[key] for key in overtaken}
            )
            for key in self.fields.keys() & overtaken:
                self.add_error(key, f"It is now: {Truncator(self.stored[key]).chars(2000)}")
            raise BadSetting(
                (),
                f"Someone changed {', '.join(overtaken).replace('_', ' ')} after you opened this page. "
                "Save again to put yours in its place.",
            )
        wording = {kind: edits.pop(kind) for kind in Wording.Kind.values if kind in edits}
        return edits | {"wording": wording}

    def refuse(self, error: BadSetting) -> None:
        match error.path:
            case (str(key), int(index), str(field), *inner) if key in ROWS:
                kept_forms(getattr(self, key))[index].add_error(
                    field, str(BadSetting(tuple(inner), error.problem))
                )
                self.point_to_rows(key)
                return
        self.add_error(None, f"Nothing was saved. {error}")
        if error.path and (name := str(error.path[-1])) in self.fields:
            self.add_error(name, error.problem)
