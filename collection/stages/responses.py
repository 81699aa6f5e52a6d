"""Stage 2: a worker of the other cohort judges each inference and writes a reply."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from django import forms
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from collection.answer_checks import comparable
from collection.models import Assignment, Dialogue, Inference, Response, StageNumber, Study, Task, Wording
from collection.stages.base import AnswerField, Stage, TaskForm


class Item(NamedTuple):
    question: str
    inference: Inference
    plausible: forms.BoundField
    reaction: forms.BoundField
    response: forms.BoundField


class ResponseForm(TaskForm):
    def __init__(
        self, task: Task, data: Mapping[str, Any] | None = None, initial: dict[str, Any] | None = None
    ) -> None:
        super().__init__(task, data, initial)
        inferences = Inference.objects.filter(assignment_id=task.shown_work_id).select_related("question")
        self.items = [
            self.add_item(each)
            for each in inferences.order_by("question__position")
            if task.asks(each.question)
        ]

    def add_item(self, inference: Inference) -> Item:
        number = inference.question.position
        objects = self.data.get(f"plausible_{number}") == "no"
        fields = {
            f"plausible_{number}": forms.ChoiceField(
                label="Is this a plausible answer?",
                choices=[("yes", "Yes, it fits"), ("no", "No, it doesn't fit")],
                widget=forms.RadioSelect,
                error_messages=dict.fromkeys(["required", "invalid_choice"], "Please choose yes or no."),
            ),
            f"reaction_{number}": AnswerField(label="Your own answer", copies=self.copies, required=objects),
            f"response_{number}": AnswerField(label="Friend's next line", copies=self.copies),
        }
        self.fields.update(fields)
        question = inference.question.asked_about(self.task.dialogue.speaker_name)
        return Item(question, inference, *(self[name] for name in fields))

    def clean(self) -> None:
        for item in self.items:
            if self.cleaned_data.get(item.plausible.name) != "no":
                # After a yes the box is hidden, so what was left in it neither counts nor blocks.
                self.errors.pop(item.reaction.name, None)
                self.cleaned_data[item.reaction.name] = ""
            shown = comparable(item.inference.text)
            own = comparable(self.cleaned_data.get(item.reaction.name, ""))
            reply = comparable(self.cleaned_data.get(item.response.name, ""))
            if own and own == shown:
                self.add_error(item.reaction.name, "This is the answer that you turned down. Write your own.")
            if reply and reply in {shown, own}:
                self.add_error(item.response.name, "This repeats the answer. Write what Friend says next.")
        self.refuse_one_text_in_all([item.response.name for item in self.items])

    def store(self, assignment: Assignment) -> None:
        Response.objects.bulk_create(
            Response(
                assignment=assignment,
                inference=item.inference,
                plausible=self.cleaned_data[item.plausible.name] == "yes",
                replacement=self.cleaned_data[item.reaction.name],
                text=self.cleaned_data[item.response.name],
                lot=draw_lot(
                    self.task.study,
                    self.task.dialogue,
                    item.inference.question.position,
                    self.cleaned_data[item.response.name],
                ),
            )
            for item in self.items
        )


def draw_lot(study: Study, dialogue: Dialogue, position: int, text: str) -> int:
    """A random number that depends only on the seed and the data, not on row ids or arrival order."""
    key = json.dumps([study.seed, dialogue.fingerprint, position, text])
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:7])


class ResponseStage(Stage):
    number = StageNumber.RESPONSES
    title = "Write the next line"
    summary = "Judge what someone read into a conversation, and write replies that build on it."
    instructions = Wording.Kind.STAGE_2
    template = "work/responses.html"
    form_class = ResponseForm
    usual_minutes = 3

    def example_form(self, task: Task) -> TaskForm:
        form = ResponseForm(task)
        form.items = [
            form.add_item(Inference(question=question, text="(Another worker's answer stands here.)"))
            for question in task.study.questions.all()
        ]
        return form

    def places(self, study: Study) -> int:
        return study.votes_required

    def prepare_tasks(self, study: Study, count: int) -> None:
        """Stage 1 makes these tasks as its work comes in."""

    def count_changed(self, assignment: Assignment) -> None:
        recount_votes(Inference.objects.filter(assignment_id=assignment.task.shown_work_id))


def recount_votes(inferences: QuerySet[Inference]) -> None:
    inferences.update(yes_votes=votes(plausible=True), no_votes=votes(plausible=False))


def votes(*, plausible: bool) -> Coalesce:
    counted = Response.objects.filter(
        inference=OuterRef("pk"), plausible=plausible, assignment__status=Assignment.Status.COUNTED
    )
    return Coalesce(Subquery(counted.values("inference").annotate(total=Count("pk")).values("total")), 0)
