"""What a person sends from a talk's page."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from collection.models import Task
from collection.stages.answer_checks import too_long
from collection.stages.forms import AnswerField, TaskForm, WorkerForm
from collection.stages.rubric_forms import OptionalRubricForm
from conversation.models import Seat
from conversation.questions import questions_in

Data = Mapping[str, Any] | None


class MessageField(AnswerField):
    """A message may be a number or an emoji, so only its length is checked."""

    def __init__(self, *, label: str, required: bool = True) -> None:
        super().__init__(label=label, copies=set(), required=required)

    def validate(self, value: str) -> None:
        forms.CharField.validate(self, value)
        if problem := too_long(value):
            raise forms.ValidationError(problem)


class MessageForm(WorkerForm):
    def __init__(self, data: Data = None, draft: dict[str, str] | None = None) -> None:
        super().__init__(data, draft)
        self.fields["message"] = MessageField(label=_("Your message"))


class AnswersForm(WorkerForm):
    """The private questions before a turn."""

    def __init__(self, seat: Seat, data: Data = None) -> None:
        super().__init__(data, seat.draft)
        assert seat.talk
        for number, question in enumerate(questions_in(seat.talk.setup), start=1):
            label = question.asked_of(seat.talk, seat.side)
            self.fields[f"answer_{number}"] = AnswerField(label=label, copies=set())

    def clean(self) -> None:
        self.refuse_one_text_in_all(list(self.fields))

    def texts(self) -> list[str]:
        return [self.cleaned_data[name] for name in self.fields]


class RatingForm(OptionalRubricForm):
    """The rating is optional, since the talk is paid by now."""

    pattern = "rating-{}"


class ReportForm(WorkerForm):
    def __init__(self, data: Data = None) -> None:
        super().__init__(data)
        self.fields["reason"] = MessageField(label=_("What happened?"), required=False)


class ExampleForm(TaskForm):
    """A turn as previews show it."""

    def __init__(self, task: Task, data: Data = None, draft: dict[str, str] | None = None) -> None:
        super().__init__(task, data, draft)
        self.fields["message"] = MessageField(label=_("Your message"))
