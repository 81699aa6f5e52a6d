"""The stage seam: what a task shows, its form, and what it stores."""

import zlib
from collections.abc import Collection, Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from django import forms
from django.core.validators import MaxLengthValidator
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_stubs_ext import StrOrPromise

from collection.db.prepared import first
from collection.db.queries import latest_wording
from collection.lib.languages import speaking
from collection.lib.text import short_hash
from collection.models import Assignment, Batch, PlantedCheck, Study, Task, Visit, Wording, Worker
from collection.models.stages import ASKS_FOR_INFERENCES, StageTraits
from collection.models.tasks import TaskKind
from collection.places import offer_new_tasks
from collection.stages.answer_checks import MAX_ANSWER_LENGTH, all_the_same, copies_of, problem_with
from collection.stages.writing import writing_counts
from collection.tasks.offering import dialogues_without_task

TOOK_OUT_NUL = gettext_lazy("We took out an invisible NUL character. Please submit again.")
NUL_MESSAGE = {"null_characters_not_allowed": TOOK_OUT_NUL}


class Choice(NamedTuple):
    """A vote or a rating."""

    assignment: int
    item: Hashable
    answer: str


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


class OptionField(forms.Field):
    """Cleans to the value of one of its options."""

    def __init__(self, *, label: str, choices: list[tuple[str, str]]) -> None:
        super().__init__(label=label)
        self.choices = choices

    def clean(self, value: Any) -> str:
        if value not in dict(self.choices):
            raise forms.ValidationError(_("Please choose one."))
        return str(value)


class TaskForm(forms.Form):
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
        super().__init__(data)
        self.task = task
        self.draft = draft or {}
        self.is_stored = False
        self.copies = copies_of(task.dialogue) if self.is_bound else set()

    @cached_property
    def shown(self) -> dict[str, str]:
        return self.typed() if self.is_bound else self.draft

    def refuse_one_text_in_all(self, names: list[str]) -> None:
        if all_the_same(self.cleaned_data.get(name, "") for name in names):
            for name in names:
                self.add_error(name, _("Every box holds the same text. Please answer each one on its own."))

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

    def typed(self) -> dict[str, str]:
        """Returns what was posted, valid or not, fit to be kept as a draft."""
        return {name: self.data[name].replace("\x00", "") for name in self.fields if self.data.get(name)}

    def store(self, assignment: Assignment) -> None:
        raise NotImplementedError


class Stage(StageTraits):
    """A kind of task. A subclass gives its traits, its texts, its template and its form."""

    title: StrOrPromise
    summary: StrOrPromise
    default_instructions = ""  # In Markdown, for a study that has no wording of the stage's kind yet.
    template: str
    form_class: type[TaskForm]
    usual_minutes: int  # A guess at a task's length, until the study has timings of its own.
    # What to call each kind of numbered text box when the database, and so the question, is out of reach.
    box_labels: Mapping[str, StrOrPromise] = {}
    # The share of choices that differ from a worker's usual one, where nobody else made the same choices.
    usual_variety = 0.2
    own_terms: tuple[str, ...] = ()  # The `StageTerms` that a launch of this stage may give.

    def instructions_for(self, batch: Batch) -> Wording:
        """Returns the instructions to show. The default ones are unsaved until a task needs them."""
        stored = batch.instructions or first(latest_wording(batch.study_id, self.instructions))
        return stored or Wording(
            study_id=batch.study_id, kind=self.instructions, text=self.default_instructions
        )

    def listing(self, study: Study) -> tuple[str, str]:
        """Returns the title and summary that a platform shows, in the study's language."""
        with speaking(study.language):
            return str(self.title), str(self.summary)

    def form_for(self, assignment: Assignment, data: Mapping[str, Any] | None = None) -> TaskForm:
        form = self.form_in(assignment.visit.batch)(assignment.task, data, assignment.draft)
        if assignment.planted:
            form.plant(assignment.planted, zlib.crc32(str(assignment.pk).encode()))
        return form

    def planted_percent(self, study: Study, round_number: int | None) -> int:
        """Returns how many tasks in a hundred may show a planted check."""
        return 0

    def rounds_set_aside(self, study: Study) -> Iterable[tuple[int, str]]:
        """Lists the rounds whose work is in no result, each with its kind, such as "a deleted round"."""
        return ()

    def check_for(self, task: Task, visit: Visit) -> int | None:
        """Picks the planted check that the visit's next task shows, if any."""
        return None

    def choices_beside(self, work: Collection[int]) -> Iterable[Choice]:
        """Lists the choices in these assignments, and all that others made on the same items."""
        return ()

    def form_in(self, batch: Batch) -> type[TaskForm]:
        return self.form_class

    def erase(self, worker: Worker) -> None:
        """Deletes what the stage keeps of a worker outside this app's tables."""

    def is_blank(self, task: Task) -> bool:
        """Whether what this withdrawn task showed has been erased."""
        return False

    def stopped_counting(self, work_ids: Collection[int]) -> None:
        """Runs inside the transaction in which a decision left these assignments out."""

    def data_set_changed(self, study_id: int) -> None:
        """Runs after a decision has taken answers out of the data set, or put them back."""

    def sources_of_tasks_to_come(self, kind: TaskKind) -> QuerySet[Any]:
        """Finds a row for each task of this kind that is sure to exist later, and doesn't yet."""
        if not kind.fills_gaps:
            return dialogues_without_task(kind.study_id, self.number)
        follower = Task.objects.filter(
            dialogue=OuterRef("dialogue"),
            gap_number=OuterRef("gap_number"),
            stage=self.number,
            adds_to=None,
            withdrawn=False,
        )
        gap_tasks = Task.objects.filter(ASKS_FOR_INFERENCES, study=kind.study_id, gap_number__gt=0)
        return gap_tasks.filter(~Exists(follower), dialogue__withdrawn=False)

    def example_form(self, batch: Batch, task: Task, data: Mapping[str, Any] | None = None) -> TaskForm:
        """Returns the form for an unsaved example task, as previews show it."""
        return self.form_in(batch)(task, data)

    def places(self, study: Study) -> int:
        """Returns how many different workers each task wants."""
        return 1

    def prepare_tasks(self, batch: Batch, count: int) -> None:
        """Offers up to `count` new tasks in the batch, one for each dialogue that has none."""
        ids = dialogues_without_task(batch.study_id, self.number).order_by("pk").values_list("pk")
        offer_new_tasks(batch, ids[:count], self.places(batch.study))

    def count_changed(self, assignment: Assignment) -> None:
        """Runs inside the transaction in which this work started or stopped counting."""
