"""Worker pages to look at. They take no place and record nothing."""

from django.http import HttpResponse

from collection.models import Batch, Dialogue, Task
from collection.stages import STAGES
from collection.views.pages import page

EXAMPLE_TURNS = [
    "Sorry, I've been a ghost all week.",
    "I noticed! Where have you been?",
    "I finally handed in my thesis this morning, ten minutes before the deadline.",
]


def task_preview(batch: Batch, task: Task | None = None) -> HttpResponse:
    """Shows the given task, or else an example that gives away none of the study's data."""
    stage = STAGES[batch.stage]
    if task:
        form = stage.form_class(task)
    else:
        dialogue = Dialogue(speaker="Noor", turns=EXAMPLE_TURNS, base_turn=len(EXAMPLE_TURNS))
        task = Task(study=batch.study, stage=batch.stage, dialogue=dialogue)
        form = stage.example_form(task)
    for field in form.fields.values():
        field.disabled = True
    return page(
        stage.template,
        batch,
        preview=True,
        form=form,
        dialogue=task.dialogue,
        instructions=batch.study.wording(stage.instructions),
    )
