"""The forms of an upload: the file, menus of the names that it has, and a rule for its base turns."""

from typing import Any, cast

from django import forms

from collection.loading import usual_names as usual
from collection.loading.options import ReadOptions, field_name
from collection.models import Upload
from reflect_site.actions.loading import Load
from reflect_site.actions.uploads import action_for
from reflect_site.admin.input_forms import InputForm

# Each field's meaning, and the names by which it is found without a mapping.
MAPPED_BY_MENU = {
    "id": ("Tells the dialogues apart.", usual.IDS_IN_A_TURN_ROW),
    "turns": ("A whole dialogue.", usual.TURNS),
    "text": ("One turn.", usual.TEXT),
    "speaker": ("Who says it.", usual.SPEAKER),
    "turn": ("A turn's number.", usual.TURN_NUMBER),
    "prompt": ("A prompt that stands alone.", usual.PROMPT),
    "context": ("The event that a dialogue is about.", ["context"]),
}


class UploadForm(InputForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, model=Load, **kwargs)

    def file_fields(self) -> list[forms.BoundField]:
        return [self["source"]]

    def other_fields(self) -> list[forms.BoundField]:
        return [each for each in self if each.name != "source"]


class RuleForm(forms.Form):
    """Picks base turns where no model can, as in a chat log that has no contexts."""

    RULES = {
        "last": "The last turn that has a reply",
        "first": "The first turn that has a reply",
        "all": "Every turn that has a reply, also in dialogues that have a base turn",
        "number": "The turn with a certain number",
    }
    rule_kind = forms.ChoiceField(choices=RULES, initial="last", required=False, widget=forms.RadioSelect)
    rule_turn = forms.IntegerField(min_value=1, max_value=9999, required=False)

    def __init__(self, *args: Any, may_be_none: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        kind = cast(forms.ChoiceField, self.fields["rule_kind"])
        kind.required = not may_be_none
        if may_be_none:
            kind.choices = self.RULES | {"none": "None: these dialogues are only to be labelled"}

    def clean(self) -> None:
        if self.cleaned_data.get("rule_kind") == "number" and not (
            self.errors or self.cleaned_data["rule_turn"]
        ):
            self.add_error("rule_turn", "Give the turn's number.")

    def rule(self) -> str:
        kind = self.cleaned_data["rule_kind"]
        return str(self.cleaned_data["rule_turn"] if kind == "number" else kind)


class MappingForm(InputForm):
    def __init__(self, *args: Any, upload: Upload | None, **kwargs: Any) -> None:
        names, options = (
            (list(filter(None, upload.fields)), action_for(upload)) if upload else ([], ReadOptions())
        )
        self.has_menus = bool(names)
        theirs = {field_name(name): name for name in names}
        mapped = {ours: theirs.get(name, name) for name, ours in options.renames.items()}
        mapped_by_menu = {ours for ours, name in mapped.items() if ours in MAPPED_BY_MENU and name in names}
        others = [f"{ours}={name}" for ours, name in mapped.items() if ours not in mapped_by_menu]
        initial = vars(options) | {f"map_{ours}": name for ours, name in mapped.items()} | {"columns": others}
        super().__init__(*args, model=ReadOptions, initial=initial, auto_id="again_%s", **kwargs)
        for ours, (meaning, usual_names) in MAPPED_BY_MENU.items():
            found = theirs.get(usual.first_of(usual_names, theirs))
            choices = [
                ("", f"By its name: {found}" if found else "None chosen"),
                *zip(names, names, strict=True),
            ]
            self.fields[f"map_{ours}"] = forms.ChoiceField(
                label=ours, choices=choices, required=False, help_text=meaning
            )

    def menus(self) -> list[forms.BoundField]:
        return [self[f"map_{ours}"] for ours in MAPPED_BY_MENU]

    def changes(self) -> dict[str, Any]:
        chosen = [f"{ours}={name}" for ours in MAPPED_BY_MENU if (name := self.cleaned_data[f"map_{ours}"])]
        return self.given(blanks=True) | {"columns": [*chosen, self.cleaned_data["columns"]]}
