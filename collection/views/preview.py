"""Worker pages to look at. They take no place and record nothing."""

from django.http import HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from collection.channels.base import HandBack
from collection.models import Batch, Dialogue, Task, Visit
from collection.stages import STAGES
from collection.views.pages import Tally, page
from collection.views.welcome import ConsentForm, check_questions, welcome_page

EXAMPLE_TURNS = [
    gettext_noop("Sorry, I've been a ghost all week."),
    gettext_noop("I noticed! Where have you been?"),
    gettext_noop("I finally handed in my thesis this morning, ten minutes before the deadline."),
]


def task_preview(batch: Batch, task: Task | None = None, dialogue: Dialogue | None = None) -> HttpResponse:
    """Shows the task, or else an example, which without a dialogue gives away none of the study's data."""
    stage = STAGES[batch.stage]
    if task:
        form = stage.form_in(batch)(task)
    else:
        turns = list(map(_, EXAMPLE_TURNS))
        dialogue = dialogue or Dialogue(speaker=_("Noor"), turns=turns, base_turn=len(turns))
        task = Task(study=batch.study, stage=batch.stage, round=batch.round, dialogue=dialogue)
        form = stage.example_form(task)
    for field in form.fields.values():
        field.disabled = True
    shown = {"form": form, "dialogue": task.dialogue, "instructions": stage.instructions_for(batch)}
    return page(stage.template, batch, preview=True, **shown)


def welcome_preview(batch: Batch, address: str) -> HttpResponse:
    form = ConsentForm(None, check_questions(batch), ask_payment=batch.terms.ask_payment)
    return welcome_page(batch, form, address, preview=True)


def closing_preview(batch: Batch) -> HttpResponse:
    visit = Visit(batch=batch, tasks_done=batch.terms.tasks_per_visit or 1)
    tally = Tally(visit.tasks_done, visit.tasks_done * batch.reward_cents)
    return page("work/finished.jinja", batch, visit=visit, tally=tally, hand_back=HandBack(code="EXAMPLE"))
