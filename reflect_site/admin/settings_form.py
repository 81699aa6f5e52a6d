"""A study's settings as a form. It only gathers text, and `Settings` holds the rules."""

import json
from typing import Any, cast

from django import forms
from django.http import QueryDict
from django.template.loader import render_to_string
from django.utils.text import Truncator

from collection.lib.errors import ReflectError
from collection.lib.inputs import BadInput
from collection.lib.languages import speaking
from collection.lib.placeholders import refuse_placeholders
from collection.lib.text import short_hash
from collection.models import Study, Wording
from collection.studies.settings import frozen_settings
from collection.views.wording import filled
from evaluation.ratings.rubric_copies import rubrics_for_a_study
from reflect_site.actions.options import options_of
from reflect_site.admin.input_forms import InputForm, field_for
from reflect_site.admin.settings_rows import ROWS, kept_forms, rows_of
from reflect_site.services.settings import cleaned, read_settings
from reflect_site.services.settings_design import placeholders_at
from reflect_site.services.settings_rubrics import RUBRIC_SETTINGS
from reflect_site.services.study_settings import (
    CHECKS,
    DESIGN,
    LONGEST_WORDING,
    MONEY,
    STUDY,
    SelectionSettings,
    Settings,
    Wordings,
)

# The settings of selection have a page under Dialogues.
ELSEWHERE = [*ROWS, "wording", *SelectionSettings.model_fields]


def wording_preview(study: Study, kind: str, text: str, *, is_refused: bool = False) -> str:
    """Renders Markdown as workers' pages do, below any reason for which it can't be saved.

    The box of a text that `is_refused` already gives that reason.
    """
    known = placeholders_at(("wording", kind), study.show)
    try:
        refuse_placeholders(Wordings.read({"consent": text}).consent, known, markdown=True)
    except ReflectError as error:
        problem = error.problem if isinstance(error, BadInput) else str(error)
    else:
        problem = ""
    with speaking(study.language):
        html = filled(Wording(text=text[:LONGEST_WORDING]), study)
    shown = {"problem": not is_refused and problem, "html": html}
    return render_to_string("admin/study/wording.html", shown)


def flattened(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key != "wording"} | dict(settings["wording"])


class SettingsForm(InputForm):
    name = forms.CharField(max_length=100)
    shown = forms.JSONField(
        required=False, widget=forms.HiddenInput, help_text="A hash of each value on the page."
    )

    def __init__(self, study: Study, data: QueryDict | None = None) -> None:
        self.study, stored = study, read_settings(study)
        self.stored = flattened({"name": study.name, **stored})
        self.hashes = {key: short_hash(value) for key, value in self.stored.items()}
        super().__init__(
            data.copy() if data else None,
            model=Settings,
            omit=ELSEWHERE,
            initial=self.stored | {"shown": self.hashes},
        )
        self.kinds = list(stored["wording"])
        for each in options_of(Wordings):
            if each.name in self.kinds:
                self.fields[each.name] = field_for(each)
                self.fields[each.name].widget.attrs |= {"rows": 22, "dir": "auto"}
        rubrics = dict(rubrics_for_a_study())
        for key in RUBRIC_SETTINGS:
            choices = {stored[key]: stored[key]} | rubrics | {"": "None"}
            self.fields[key].widget = forms.Select(choices=sorted(choices.items()))
        self.frozen = frozen_settings(study)
        for name in self.frozen.keys() & self.fields.keys():
            # A value that was typed before it froze goes on to be refused, with the reason.
            self.fields[name].disabled = name not in self.data
            self.fields[name].help_text = f"{self.fields[name].help_text} {self.frozen[name]}".strip()
        self.questions = rows_of("questions", data, stored["questions"])
        conditions = [each | each.get("wording", {}) for each in stored["conditions"]]
        self.conditions = rows_of("conditions", data, conditions, omit=["wording"])
        # Conditions that are being added may be refused until the checks name them.
        has_conditions = conditions or any(each["name"].value() for each in self.conditions)
        self.checks = rows_of("checks", data, stored["checks"], omit=[] if has_conditions else ["condition"])
        planted = [
            each | {"answers": "\n".join(map(": ".join, each["answers"].items()))}
            for each in stored["planted_items"]
        ]
        self.planted_items = rows_of("planted_items", data, planted)

    def sections(self) -> dict[str, list[forms.BoundField]]:
        fields = {group.title: group.fields for group in self.groups()}
        general = [self["name"], *fields[STUDY]]
        return {
            "general": general,
            "design": fields[DESIGN],
            "quality": fields[CHECKS],
            "money": fields[MONEY],
        }

    def wording(self) -> list[tuple[forms.BoundField, str]]:
        return [
            (each, wording_preview(self.study, each.name, each.value() or "", is_refused=bool(each.errors)))
            for each in map(self.__getitem__, self.kinds)
        ]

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
        # An older page lacks what was frozen then, and the overview if there were no conditions.
        absent = {each.name for each in self.sections()["design"]} - set(self.data)
        given = {key: value for key, value in self.given(blanks=True).items() if key not in absent}
        wording = {kind: self.cleaned_data[kind] for kind in self.kinds if kind in self.data}
        return given | rows | {"wording": wording}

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
        wording = {kind: edits.pop(kind) for kind in self.kinds if kind in edits}
        # Naming a rubric again takes up the edits that it has had, until it is frozen.
        named = {key: self.stored[key] for key in RUBRIC_SETTINGS if self.stored[key]}
        return named | edits | {"wording": wording}

    def refuse(self, error: ReflectError) -> None:
        error = error if isinstance(error, BadInput) else BadInput((), str(error))
        match tuple(part for part in error.path if part != "wording"):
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
