"""A whole stage, in which a worker gives a dialogue a title."""

from collection.stages.base import Stage
from collection.stages.forms import AnswerField, TaskForm

TITLES = {}  # By assignment. A real stage would have a table.


class TitleForm(TaskForm):
    def __init__(self, task, data=None, draft=None):
        super().__init__(task, data, draft)
        self.fields["title"] = AnswerField(label="A title", copies=self.copies)

    def store(self, assignment):
        TITLES[assignment.pk] = self.cleaned_data["title"]


class TitleStage(Stage):
    number, label = 40, "Titles"
    title, summary = "Name the talk", "Read a conversation and give it a title."
    instructions, default_instructions = "titles", "Keep it **short**."
    template, form_class = "titles.jinja", TitleForm
    usual_minutes = 1

    def answers_in(self, assignment):
        return [("Title", TITLES[assignment.pk])]
