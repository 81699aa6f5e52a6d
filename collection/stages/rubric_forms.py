"""Forms that ask a study's own copy of a rubric: the questionnaire, and a writer's labels on each reply."""

from collections.abc import Mapping
from typing import Any, NamedTuple, cast

from django.utils.safestring import SafeString

from collection.models import Study, Task
from collection.stages.forms import TaskForm, WorkerForm
from collection.stages.question_fields import QuestionField
from collection.studies.rubric_copies import RubricCopy, introduction_of, notes_on, translated_questions


class Guide(NamedTuple):
    """What explains a rubric: its introduction, and the notes on each question that has any."""

    introduction: SafeString
    notes: list[tuple[str, SafeString]]


def ask(form: WorkerForm, rubric: RubricCopy, pattern: str, *, required: bool) -> dict[str, str]:
    """Adds the rubric's questions to the form, and returns each key's field. `pattern` has {} for the key."""
    names = {}
    for asked, option_names in translated_questions(rubric):
        names[asked.key] = form.add_question(pattern.format(asked.key), asked, required=required)
        field = cast(QuestionField, form.fields[names[asked.key]])
        field.choices = [(value, option_names.get(value, label)) for value, label in field.choices]
    return names


def answers_in(form: WorkerForm, names: Mapping[str, str]) -> dict[str, str]:
    """Returns a valid form's answers by key, without those that were left open."""
    return {key: form.cleaned_data[name] for key, name in names.items() if form.cleaned_data[name]}


class OptionalRubricForm(WorkerForm):
    """Any question may be left open, which declines it."""

    pattern: str  # A field's name, with {} for its question's key.

    def __init__(
        self, rubric: RubricCopy, data: Mapping[str, Any] | None = None, draft: dict[str, str] | None = None
    ) -> None:
        super().__init__(data, draft)
        self.names = ask(self, rubric, self.pattern, required=False) if rubric else {}
        self.introduction = introduction_of(rubric) if rubric else ""
        self.notes = {name: notes_on(rubric, key) for key, name in self.names.items()}

    def answers(self) -> dict[str, str]:
        return answers_in(self, self.names)


class QuestionnaireForm(OptionalRubricForm):
    pattern = "about-{}"

    def __init__(self, study: Study, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(study.questionnaire, data)


class ReplyForm(TaskForm):
    """A task with replies, each of which its writer labels if the study has a `response_rubric`."""

    def __init__(
        self, task: Task, data: Mapping[str, Any] | None = None, draft: dict[str, str] | None = None
    ) -> None:
        super().__init__(task, data, draft)
        self.labels: dict[str, dict[str, str]] = {}  # For each reply's box, the field of each key.

    def ask_for_labels(self, box: str) -> None:
        if rubric := self.task.study.response_rubric:
            number = box.rpartition("_")[2]  # Messages find a field's question by this ending.
            self.labels[box] = ask(self, rubric, f"label-{{}}_{number}", required=True)

    def labels_of(self, box: str) -> dict[str, str]:
        return answers_in(self, self.labels.get(box, {}))

    def guide(self) -> Guide:
        rubric = self.task.study.response_rubric
        notes = [(asked.question, notes_on(rubric, asked.key)) for asked, _ in translated_questions(rubric)]
        return Guide(introduction_of(rubric), [(question, html) for question, html in notes if html])
