"""Worker pages for a platform's preview. They take no place and record nothing."""

from django.http import HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from collection.models import Batch, Dialogue, Task, Wording
from collection.stages import STAGES
from collection.stages.forms import TaskForm
from collection.views.pages import page
from collection.views.welcome import ConsentForm, check_questions, welcome_page

EXAMPLE_TURNS = [
    gettext_noop("Sorry, I've been a ghost all week."),
    gettext_noop("I noticed! Where have you been?"),
    gettext_noop("I finally handed in my thesis this morning, ten minutes before the deadline."),
]


def example_task(batch: Batch, dialogue: Dialogue | None = None) -> Task:
    """Makes an unsaved task, which without a dialogue gives away none of the study's data."""
    turns = list(map(_, EXAMPLE_TURNS))
    dialogue = dialogue or Dialogue(speaker=_("Noor"), turns=turns, base_turn=len(turns))
    return Task(study=batch.study, stage=batch.stage, round=batch.round, dialogue=dialogue)


def task_preview(batch: Batch, task: Task | None = None) -> HttpResponse:
    """Shows the task, or else an example. Anyone may look, so it gives away nothing that a design hides."""
    stage, study, template = STAGES[batch.stage], batch.study, STAGES[batch.stage].template
    if stage.conditions_in(study):
        # The questions are what tells conditions apart, and whoever looks has not been drawn yet.
        form, template = TaskForm(example_task(batch)), "work/task.jinja"
    # A real task could show an inference to a later control, or a reply that a shorter cut asks for.
    elif task and not (study.conditions or study.has_cuts):
        form = stage.form_in(batch, task)(task)
    else:
        form = stage.example_form(batch, example_task(batch))
    for field in form.fields.values():
        field.disabled = True
    # The other cohort's instructions have example inferences, which a later control must not read.
    is_revealing = study.conditions and stage.has_cohort and not stage.has_conditions
    instructions = Wording(text=stage.summary_in(study)) if is_revealing else stage.instructions_for(batch)
    return page(
        template, batch, preview=True, form=form, dialogue=form.task.dialogue, instructions=instructions
    )


def welcome_preview(batch: Batch, address: str) -> HttpResponse:
    form = ConsentForm(None, check_questions(batch), ask_payment=batch.terms.ask_payment)
    return welcome_page(batch, form, address, preview=True)
