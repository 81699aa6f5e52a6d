"""The options for reading an uploaded file."""

from typing import Any

from django import forms

from collection.loading import usual_names as usual
from collection.loading.options import CLASH_LABELS, PAGE_LABELS, ReadOptions, field_name, read_options
from collection.models import StageNumber, Upload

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


class ReadingForm(forms.Form):
    base_turn = forms.CharField(
        required=False, help_text="first, last, none or a number. If empty, the model picks by the context."
    )
    skip_invalid = forms.BooleanField(required=False)
    turn_separator = forms.CharField(
        required=False, help_text="Such as __eou__, where a dialogue is one line."
    )
    one_dialogue = forms.BooleanField(required=False)
    encoding = forms.CharField(initial="utf-8", required=False, help_text="Of a text file, such as cp1252.")
    stage = forms.TypedChoiceField(
        choices=[("", "None"), *StageNumber.choices],
        coerce=int,
        empty_value=None,
        required=False,
        help_text="For a table of finished work.",
    )
    time_zone = forms.CharField(required=False, help_text="Of its times, if they name none.")
    columns = forms.CharField(
        label="Other mappings",
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="One on each line, ours first: answer_1=Answer.q1",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, label in PAGE_LABELS.items():
            self.fields[name].label = label

    def reading_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in ReadingForm.base_fields]

    def mappings(self) -> list[str]:
        return list(self.cleaned_data["columns"].splitlines())

    def options(self) -> ReadOptions:
        given = {name: self.cleaned_data[name] for name in PAGE_LABELS}
        return read_options(given.pop("encoding") or "utf-8", self.mappings(), given.pop("stage"), **given)


class UploadForm(ReadingForm):
    file = forms.FileField(label="File of dialogues", max_length=255)
    replace = forms.BooleanField(
        required=False,
        label=CLASH_LABELS["replace"],
        help_text="The file mends stored dialogues that have its ids.",
    )
    keep_both = forms.BooleanField(
        required=False,
        label=CLASH_LABELS["keep_both"],
        help_text="The file has other dialogues, whose ids only repeat stored ones.",
    )

    def main_fields(self) -> list[forms.BoundField]:
        return [self["file"], self["replace"], self["keep_both"]]


class MappingForm(ReadingForm):
    """Menus of the names that a file has, for reading it again."""

    def __init__(self, *args: Any, upload: Upload | None, **kwargs: Any) -> None:
        names, options = (upload.fields, upload.options) if upload else ([], {})
        theirs = {field_name(name): name for name in names}
        mapped = {ours: theirs.get(name, name) for name, ours in options.get("columns", {}).items()}
        others = "\n".join(f"{ours}={name}" for ours, name in mapped.items() if ours not in MAPPED_BY_MENU)
        initial = options | {f"map_{ours}": name for ours, name in mapped.items()} | {"columns": others}
        super().__init__(*args, initial=initial, auto_id="again_%s", **kwargs)
        for ours, (meaning, usual_names) in MAPPED_BY_MENU.items():
            found = theirs.get(usual.first_of(usual_names, theirs))
            choices = [
                ("", f"By its name: {found}" if found else "None chosen"),
                *((name, name) for name in names),
            ]
            self.fields[f"map_{ours}"] = forms.ChoiceField(
                label=ours, choices=choices, required=False, help_text=meaning
            )

    def menus(self) -> list[forms.BoundField]:
        return [self[f"map_{ours}"] for ours in MAPPED_BY_MENU]

    def mappings(self) -> list[str]:
        chosen = {ours: self.cleaned_data[f"map_{ours}"] for ours in MAPPED_BY_MENU}
        return [*(f"{ours}={name}" for ours, name in chosen.items() if name), *super().mappings()]
