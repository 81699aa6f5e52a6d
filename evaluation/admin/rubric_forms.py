"""A rubric's form. Pages call a criterion a question, and rubric.css hides the fields that don't apply."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from collection.admin.shared import SharedForm
from collection.lib.errors import ReflectError
from collection.lib.inputs import BadInput
from collection.lib.placeholders import refuse_placeholders
from collection.lib.questions import MOST_BUTTONS
from collection.lib.text import listed
from evaluation.models import MOST_RATERS, Criterion, Rubric, Target
from evaluation.ratings.rubric_files import USUAL_POINTS, CriterionEntry, RubricFile

Type = Criterion.Type
TARGETS = {
    Target.RESPONSE: "Replies, each on its own",
    Target.PAIR: "Two replies side by side, to pick the better",
    Target.INFERENCE: "Inferences: the answers written in Stage 1",
    Target.TURN: "Every turn of a dialogue, where it stands",
    Target.DIALOGUE: "A whole dialogue",
    Target.CONTEXT: "A dialogue up to its base turn, with no reply",
    Target.MATCH: "A guess in a live conversation, beside the partner's own answer",
}
# In a rubric for pairs, all but free text is a preference, so nobody has to choose that type.
TYPES = {
    Type.YES_NO: "Yes or no (for pairs: the better reply)",
    Type.CHOICE: "One of your options",
    Type.SEVERAL: "Any number of your options",
    Type.RANKING: "A ranking of your options",
    Type.SCALE: "A number on a scale",
    Type.TEXT: "Their own words",
}


class RubricForm(SharedForm):
    target = forms.ChoiceField(
        label="What raters judge",
        choices=TARGETS,
        initial=Target.RESPONSE,
        required=False,
        widget=forms.RadioSelect(attrs={"class": "radiolist"}),
    )

    class Meta:
        model = Rubric
        fields = ["name", "target", "introduction", "raters", "shows_all", "compares_with_original"]
        labels = {
            "raters": "Raters for each item",
            "shows_all": "Report how many items get a yes to every question",
            "compares_with_original": "Report how often other replies are judged like the dialogue's own",
        }
        help_texts = {
            "name": "You choose the rubric by this name. Use letters, digits, hyphens and _.",
            "introduction": "What raters read first. Markdown works: **bold**, lists and > quotes.",
            "raters": "How many people judge the same thing. You can change it when you ask for ratings.",
            "shows_all": "Leave this off unless every yes is a good thing.",
            "compares_with_original": "As Cohen's kappa. It suits questions on what a reply does.",
        }
        widgets = {
            "introduction": forms.Textarea({"rows": 5}),
            "raters": forms.NumberInput({"max": MOST_RATERS}),
        }

    def clean_introduction(self) -> str:
        try:
            return refuse_placeholders(self.cleaned_data["introduction"], markdown=True)
        except ReflectError as error:
            raise ValidationError(str(error)) from error


class CriterionForm(forms.ModelForm[Criterion]):
    type = forms.ChoiceField(label="Raters answer with", choices=TYPES, initial=Type.YES_NO, required=False)
    lowest = forms.IntegerField(
        label="Lowest number", required=False, widget=forms.NumberInput({"placeholder": 1})
    )
    highest = forms.IntegerField(
        label="Highest number",
        required=False,
        help_text=f"Raters choose among up to {MOST_BUTTONS} numbers, and type theirs on a longer scale.",
        widget=forms.NumberInput({"placeholder": USUAL_POINTS}),
    )

    class Meta:
        model = Criterion
        fields = [
            "question", "key", "type", "options", "lowest", "highest", "low_label", "high_label", "optional",
            "definition", "yes_example", "no_example",
        ]  # fmt: skip
        labels = {
            "key": "Short name",
            "low_label": "What the lowest means",
            "high_label": "What the highest means",
            "optional": "Raters may leave it empty",
            "definition": "Guidance",
            "yes_example": "An example of a yes",
            "no_example": "An example of a no",
        }
        help_texts = {
            "key": "It heads the question's column in the results, such as makes_sense. Raters don't see it.",
            "options": "One on each line. A meaning may follow a colon, as in “hint: It points the way.”",
            "optional": "",
            "definition": "How to decide. It stands under the question in the instructions.",
        }
        widgets = {
            "options": forms.Textarea({"rows": 4}),
            "definition": forms.Textarea({"rows": 2}),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial.update(range_of(self.instance))
        if self.instance.type == Type.PREFERENCE:
            self.initial["type"] = Type.YES_NO

    @property
    def keeps_examples(self) -> bool:
        """Whether a file gave examples to another type than yes or no. Hiding them would lose them."""
        has_examples = self.initial.get("yes_example") or self.initial.get("no_example")
        return bool(has_examples) and self.instance.type != Type.YES_NO


def range_of(criterion: Criterion) -> dict[str, int | None]:
    """A scale's ends, as its form shows them."""
    if not criterion.points:
        return {"lowest": None, "highest": None}
    return {"lowest": criterion.lowest, "highest": criterion.lowest + criterion.points - 1}


def as_in_a_file(criterion: Mapping[str, Any], target: object) -> dict[str, Any]:
    """Turns the values of a criterion's form into its entry in a rubric file."""
    given = {name: criterion.get(name) for name in CriterionEntry.model_fields}
    entry = {name: None if value == "" else value for name, value in given.items()}
    entry["options"] = listed(entry["options"] or "", "\n")
    is_preference = target == Target.PAIR and entry["type"] != Type.TEXT
    return entry | ({"type": Type.PREFERENCE} if is_preference else {})


class CriteriaFormSet(forms.BaseInlineFormSet[Criterion, Rubric, Any]):
    def kept_forms(self) -> list[CriterionForm]:
        filled = (form for form in self.forms if form.is_valid() and form.cleaned_data)
        return [form for form in filled if not form.cleaned_data.get("DELETE")]

    def clean(self) -> None:
        """Holds the rubric to the rules of a rubric file, and fills in its criteria's types."""
        super().clean()
        kept = self.kept_forms()
        if not kept or any(self.errors) or not self.instance.name:
            return
        criteria = [as_in_a_file(form.cleaned_data, self.instance.target) for form in kept]
        rubric = forms.model_to_dict(self.instance, RubricFile.model_fields)
        try:
            given = RubricFile.read(rubric | {"criteria": criteria})
        except BadInput as error:
            match error.path:
                case ("criteria", int(index), str(name), *_):
                    kept[index].add_error(name, error.problem)
                    return
            raise ValidationError(str(error)) from error
        for form, entry in zip(kept, given.criteria, strict=True):
            vars(form.instance).update(entry.stored(given.rated))

    def save(self, commit: bool = True) -> list[Criterion]:
        saved = super().save(commit)
        # Another target changes the type of a criterion whose own form is unchanged.
        Criterion.objects.bulk_update([form.instance for form in self.kept_forms()], ["type"])
        return saved
