"""Stage 1: one worker answers the study's questions about a dialogue."""

from collections.abc import Collection, Mapping
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from collection.db.prepared import first, insert
from collection.db.queries import questions_of
from collection.models import Assignment, Inference, ModelDraft, StageNumber, Study, Task, Wording
from collection.stages.base import Stage
from collection.stages.forms import AnswerField, TaskForm
from collection.stages.model_drafts import next_draft, numbered_draft, use_of
from collection.tasks.chaining import join_a_set, pass_to_stage_2, withdraw_from_stage_2


def boxes_of(model_draft: ModelDraft) -> dict[str, str]:
    return {f"answer_{position}": text for position, text in model_draft.answers.items()}


class InferenceForm(TaskForm):
    model_draft: ModelDraft | None = None  # What its boxes started from.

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
        if draft is None and task.study.has_model_drafts and not task.gap_number:
            self.show_example_draft()

    def show_example_draft(self) -> None:
        """Fills the boxes of a preview, which has no assignment to say what they started from."""
        if self.task.dialogue.pk:
            self.model_draft = first(numbered_draft(self.task.dialogue.pk, 0))
        else:
            text = _("(A model's answer stands here.)")
            self.model_draft = ModelDraft(answers={each.position: text for each in self.questions.values()})
        self.draft = boxes_of(self.model_draft) if self.model_draft else {}

    def clean(self) -> None:
        self.refuse_one_text_in_all(list(self.questions))

    def store(self, assignment: Assignment) -> None:
        dialogue, answers = self.task.dialogue, self.cleaned_data
        inferences = [
            Inference(assignment=assignment, dialogue=dialogue, question=question, text=answers[name])
            for name, question in self.questions.items()
        ]
        for each in inferences:
            if self.model_draft and (text := self.model_draft.answers.get(str(each.question.position))):
                each.draft, each.drafted_by = text, self.model_draft.model
                each.draft_use = use_of(text, each.text)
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

    def prepare_hold(self, assignment: Assignment) -> None:
        # From here on the model's text is the worker's draft, so what they change or delete stays so.
        if model_draft := next_draft(assignment):
            assignment.model_draft_number, assignment.draft = model_draft.number, boxes_of(model_draft)

    def form_for(self, assignment: Assignment, data: Mapping[str, Any] | None = None) -> TaskForm:
        form = InferenceForm(assignment.task, data, assignment.draft)
        if (number := assignment.model_draft_number) is not None:
            form.model_draft = first(numbered_draft(assignment.task.dialogue_id, number))
        return form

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
