"""A study's settings as a form. It only gathers text, and `Settings` holds the rules."""

import json
from typing import Any, cast

from django import forms
from django.http import QueryDict
from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from django.utils.text import Truncator

from collection.lib.errors import ReflectError
from collection.lib.inputs import BadInput, Input
from collection.lib.placeholders import refuse_placeholders
from collection.lib.text import listed, short_hash
from collection.models import Study, Wording
from collection.models.studies import MARKDOWN
from collection.studies.settings import frozen_settings
from evaluation.models import Rubric
from evaluation.ratings.known_items import MOST_ITEMS, PlantedItem
from reflect_site.actions.options import options_of
from reflect_site.admin.input_forms import InputForm, field_for
from reflect_site.services.settings import cleaned, read_settings
from reflect_site.services.study_settings import (
    CHECKS,
    LONGEST_WORDING,
    MONEY,
    STUDY,
    Check,
    InferenceQuestion,
    SelectionSettings,
    Settings,
    Wordings,
)

ROWS: dict[str, type[Input]] = {"questions": InferenceQuestion, "checks": Check, "planted_items": PlantedItem}
# The settings of selection have a page under Dialogues.
ELSEWHERE = [
    *ROWS,
    "wording",
    "conditions",
    "show",
    "inferences_per_question",
    *SelectionSettings.model_fields,
]


def wording_preview(text: str, *, is_refused: bool = False) -> str:
    """Renders Markdown as workers' pages do, below any reason for which it can't be saved.

    The box of a text that `is_refused` already gives that reason.
    """
    try:
        refuse_placeholders(Wordings.read({"consent": text}).consent, markdown=True)
    except ReflectError as error:
        problem = error.problem if isinstance(error, BadInput) else str(error)
    else:
        problem = ""
    shown = {
        "problem": not is_refused and problem,
        "html": SafeString(MARKDOWN.render(text[:LONGEST_WORDING])),
    }
    return render_to_string("admin/study/wording.html", shown)


class RowForm(InputForm):
    """One row of a setting that is a list. A list in it has an item on each line."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for each in self.options:
            self.fields[each.name].initial = next(map(str, each.choices), None)
        if rubric := cast(Any, self.fields.get("rubric")):
            rubrics = Rubric.objects.order_by("name").prefetch_related("criteria")
            keys = {each.name: f"{each} ({', '.join(map(str, each.criteria.all()))})" for each in rubrics}
            rubric.choices = [("", ""), *keys.items()]

    def clean_wrong_answers(self) -> list[str]:
        return listed(self.cleaned_data["wrong_answers"], "\n")

    def clean_answers(self) -> dict[str, str]:
        pairs = [line.partition(":") for line in listed(self.cleaned_data["answers"], "\n")]
        answers = {key.strip().lower(): answer.strip() for key, _, answer in pairs}
        if len(answers) < len(pairs) or not all(answers.values()):
            raise forms.ValidationError("Give each key once, followed by a colon and its answer.")
        return answers


def rows_of(key: str, data: QueryDict | None, initial: list[Any]) -> Any:
    """The rows' forms. They are unbound if the page didn't have them, as when they were frozen."""
    formset = forms.formset_factory(RowForm, can_delete=True, can_delete_extra=False, max_num=MOST_ITEMS)
    # Posted rows get no initial values, since the page may have had other rows than the study has now.
    given: dict[str, Any] = {"data": data} if data and f"{key}-TOTAL_FORMS" in data else {"initial": initial}
    return formset(prefix=key, form_kwargs={"model": ROWS[key]}, **given)


def kept_forms(formset: Any) -> list[RowForm]:
    return [form for form in formset if form.cleaned_data and form not in formset.deleted_forms]


def flattened(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key != "wording"} | dict(settings["wording"])


class SettingsForm(InputForm):
    name = forms.CharField(max_length=100)
    shown = forms.JSONField(
        required=False, widget=forms.HiddenInput, help_text="A hash of each value on the page."
    )

    def __init__(self, study: Study, data: QueryDict | None = None) -> None:
        stored = read_settings(study)
        self.stored = flattened({"name": study.name, **stored})
        self.hashes = {key: short_hash(value) for key, value in self.stored.items()}
        super().__init__(
            data.copy() if data else None,
            model=Settings,
            omit=ELSEWHERE,
            initial=self.stored | {"shown": self.hashes},
        )
        for each in options_of(Wordings)[:3]:
            self.fields[each.name] = field_for(each)
            self.fields[each.name].widget.attrs |= {"rows": 22, "dir": "auto"}
        self.frozen = frozen_settings(study)
        for name in self.frozen.keys() & self.fields.keys():
            # A value that was typed before it froze goes on to be refused, with the reason.
            self.fields[name].disabled = name not in self.data
            self.fields[name].help_text = f"{self.fields[name].help_text} {self.frozen[name]}".strip()
        self.questions, self.checks = (rows_of(key, data, stored[key]) for key in ("questions", "checks"))
        planted = [
            each | {"answers": "\n".join(map(": ".join, each["answers"].items()))}
            for each in stored["planted_items"]
        ]
        self.planted_items = rows_of("planted_items", data, planted)

    def sections(self) -> dict[str, list[forms.BoundField]]:
        fields = {group.title: group.fields for group in self.groups()}
        return {"general": [self["name"], *fields[STUDY]], "quality": fields[CHECKS], "money": fields[MONEY]}

    def wording(self) -> list[tuple[forms.BoundField, str]]:
        fields = [self[kind] for kind in Wording.Kind.values]
        return [(each, wording_preview(each.value() or "", is_refused=bool(each.errors))) for each in fields]

    def clean(self) -> None:
        for key in ROWS:
            if (rows := getattr(self, key)).is_bound and not rows.is_valid():
                self.point_to_rows(key)

    def point_to_rows(self, key: str) -> None:
        self.add_error(
            None,
            f"Nothing was saved. Please check the marked field under “{Settings.model_fields[key].title}”.",
        )

    def settings(self) -> dict[str, Any]:
        rows = {
            key: [form.given() for form in kept_forms(getattr(self, key))]
            for key in ROWS
            if getattr(self, key).is_bound
        }
        return (
            self.given(blanks=True)
            | rows
            | {"wording": {kind: self.cleaned_data[kind] for kind in Wording.Kind.values}}
        )

    def edits(self) -> dict[str, Any]:
        """The settings that the person changed on the page, with the name if they changed that.

        What they left alone may have been changed by someone else meanwhile, and must stay so.
        """
        given = flattened(
            {"name": self.cleaned_data["name"], **cleaned(self.settings(), self.stored["language"])}
        )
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
            raise BadInput(
                (),
                f"Someone changed {', '.join(overtaken).replace('_', ' ')} after you opened this page. "
                "Save again to put yours in its place.",
            )
        wording = {kind: edits.pop(kind) for kind in Wording.Kind.values if kind in edits}
        return edits | {"wording": wording}

    def refuse(self, error: ReflectError) -> None:
        error = error if isinstance(error, BadInput) else BadInput((), str(error))
        match error.path:
            case (str(key), int(index), str(field), *inner) if key in ROWS:
                kept_forms(getattr(self, key))[index].add_error(
                    field, str(BadInput(tuple(inner), error.problem))
                )
                self.point_to_rows(key)
                return
        if error.path and (name := str(error.path[-1])) in self.fields:
            self.add_error(name, error.problem)
        if error.path[:1] != ("wording",):  # A wording's problem stands beside its text.
            self.add_error(None, f"Nothing was saved. {error}")
