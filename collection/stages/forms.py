"""The form that every stage's tasks build on, and its fields."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from django import forms
from django.core.validators import MaxLengthValidator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from collection.lib.questions import Asked, Kind
from collection.lib.text import short_hash
from collection.models import Assignment, PlantedCheck, Task
from collection.stages.answer_checks import MAX_ANSWER_LENGTH, all_the_same, copies_of, problem_with
from collection.stages.question_fields import TEXT_PREFIX, TOOK_OUT_NUL, question_field
from collection.stages.writing import writing_counts

NUL_MESSAGE = {"null_characters_not_allowed": TOOK_OUT_NUL}


class AnswerField(forms.CharField):
    default_error_messages = {"required": gettext_lazy("Please write an answer here."), **NUL_MESSAGE}

    def __init__(self, *, label: str, copies: set[str], required: bool = True) -> None:
        super().__init__(label=label, required=required)
        self.copies = copies

    def to_python(self, value: Any) -> str:
        # Browsers send a line break as two characters but count it as one.
        return (super().to_python(value) or "").replace("\r\n", "\n")

    def validate(self, value: str) -> None:
        super().validate(value)
        if value and (problem := problem_with(value, self.copies)):
            raise forms.ValidationError(problem)


class YesNoField(forms.Field):
    """Cleans to True or False."""

    def __init__(self, *, label: str, yes: str = "", no: str = "") -> None:
        super().__init__(label=label)
        self.choices = [("yes", yes or _("Yes")), ("no", no or _("No"))]

    def clean(self, value: Any) -> bool:
        if value not in {"yes", "no"}:
            raise forms.ValidationError(_("Please choose yes or no."))
        return bool(value == "yes")


class WorkerForm(forms.Form):
    """A form that the macros in fields.jinja can draw."""

    def __init__(self, data: Mapping[str, Any] | None = None, draft: dict[str, str] | None = None) -> None:
        super().__init__(data)
        self.draft = draft or {}

    @cached_property
    def shown(self) -> dict[str, str]:
        return self.typed() if self.is_bound else self.draft

    def typed(self) -> dict[str, str]:
        """Returns what was posted, valid or not, fit to be kept as a draft."""
        return {
            name: text.replace("\x00", "")
            for name, field in self.fields.items()
            if (text := field.widget.value_from_datadict(self.data, self.files, name))
        }

    def add_question(self, name: str, asked: Asked, *, required: bool = True) -> str:
        """Adds a field for the question, and returns the name that it got."""
        name = TEXT_PREFIX * (asked.type == Kind.TEXT) + name
        self.fields[name] = question_field(asked, required=required)
        return name

    def refuse_one_text_in_all(self, names: list[str]) -> None:
        if all_the_same(self.cleaned_data.get(name, "") for name in names):
            for name in names:
                self.add_error(name, _("Every box holds the same text. Please answer each one on its own."))


class TaskForm(WorkerForm):
    SIGNALS = ("pasted", "writing")  # The page's script fills these in.

    comment = forms.CharField(
        label=gettext_lazy("Anything to tell the researchers?"),
        required=False,
        validators=[MaxLengthValidator(MAX_ANSWER_LENGTH)],
        error_messages=NUL_MESSAGE,
    )
    pasted = forms.Field(required=False)
    writing = forms.Field(required=False)

    def __init__(
        self, task: Task, data: Mapping[str, Any] | None = None, draft: dict[str, str] | None = None
    ) -> None:
        super().__init__(data, draft)
        self.task = task
        self.is_stored = False
        self.copies = copies_of(task.dialogue) if self.is_bound else set()

    def problems(self) -> list[tuple[str, str]]:
        """Lists each faulty field's name and first message, in the page's order."""
        titles = self.titles()
        return [
            (name, f"{titles.get(name) or _('Your comment')}: {self.errors[name][0]}")
            for name in sorted(self.fields, key=lambda name: name == "comment")
            if name in self.errors
        ]

    def titles(self) -> dict[str, str]:
        """Returns what a message calls each field. Questions are numbered in the page's order."""
        numbers = {name: name.rpartition("_")[2] for name in self.fields if "_" in name}
        order = list(dict.fromkeys(numbers.values()))
        return {
            name: _("Question %(number)s") % {"number": order.index(n) + 1} for name, n in numbers.items()
        }

    def answers_hash(self) -> str:
        return short_hash({name: value for name, value in self.typed().items() if name not in self.SIGNALS})

    def clean_pasted(self) -> int:
        # Only our script fills this field in, so an odd value is no reason to trouble the worker.
        reported = self.cleaned_data["pasted"] or ""
        return int(reported) if reported.isascii() and reported.isdecimal() and len(reported) < 9 else 0

    def clean_writing(self) -> dict[str, dict[str, int]]:
        boxes = [name for name, field in self.fields.items() if isinstance(field, AnswerField)]
        return writing_counts(self.cleaned_data["writing"] or "", boxes)

    def plant(self, check: PlantedCheck, seed: int) -> None:
        """Adds a planted check to the page's items, at a place that the seed fixes."""

    def put_in_order(self, names: Iterable[str]) -> None:
        """Orders the fields as the page shows them, since messages number the questions by that order."""
        self.order_fields([name for name in names if name in self.fields])

    def passes_check(self) -> bool | None:
        """Whether a valid form got its planted check right, or None if it showed none."""
        return None

    def store(self, assignment: Assignment) -> None:
        raise NotImplementedError
