"""Stage 1: one worker answers the study's questions about a dialogue."""

from collections.abc import Collection, Mapping
from typing import Any

from django.utils.translation import gettext_lazy

from collection.db.prepared import insert
from collection.db.queries import questions_of
from collection.models import Assignment, Inference, StageNumber, Study, Task, Wording
from collection.stages.base import Stage
from collection.stages.forms import AnswerField, TaskForm
from collection.tasks.chaining import join_a_set, pass_to_stage_2, withdraw_from_stage_2


class InferenceForm(TaskForm):
    def __init__(
        self, task: Task, data: Mapping[str, Any] | None = None, draft: dict[str, str] | None = None
    ) -> None:
        super().__init__(task, data, draft)
        self.questions = {
            f"answer_{each.position}": each for each in questions_of(task.study_id) if task.asks(each)
        }
        for name, question in self.questions.items():
            label = question.asked_in(task.dialogue)
            self.fields[name] = AnswerField(label=label, copies=self.copies)

    def clean(self) -> None:
        self.refuse_one_text_in_all(list(self.questions))

    def store(self, assignment: Assignment) -> None:
        dialogue, answers = self.task.dialogue, self.cleaned_data
        inferences = [
            Inference(assignment=assignment, dialogue=dialogue, question=question, text=answers[name])
            for name, question in self.questions.items()
        ]
        insert(inferences)


class InferenceStage(Stage):
    number, label = StageNumber.INFERENCES, "Stage 1"
    has_cohort = True
    title = gettext_lazy("Read between the lines")
    summary = gettext_lazy("Read a short conversation and say what you can tell from it.")
    instructions = Wording.Kind.STAGE_1
    template = "work/inferences.jinja"
    form_class = InferenceForm
    usual_minutes = 2
    own_terms = ("fill_gaps",)
    box_labels = {"answer": gettext_lazy("Answer")}

    def places(self, study: Study) -> int:
        return study.inferences_per_question

    def stopped_counting(self, work_ids: Collection[int]) -> None:
        withdraw_from_stage_2(work_ids)

    def count_changed(self, assignment: Assignment) -> None:
        if assignment.status != Assignment.Status.COUNTED:
            self.stopped_counting([assignment.pk])
            return
        join_a_set(assignment)
        if assignment.visit.awaits_end:
            return  # This runs again when the visit ends.
        if (
            assignment.released
            or not assignment.task.study.hold_for_review
            or Task.objects.filter(source=assignment).exists()
        ):
            pass_to_stage_2(assignment)
