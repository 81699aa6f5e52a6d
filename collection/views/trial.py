"""A batch's pages for a researcher to try. They check answers as the real ones do, and store nothing."""

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse

from collection.channels.base import HandBack
from collection.models import Batch, Visit, Worker
from collection.stages import STAGES
from collection.views.pages import Tally, page
from collection.views.preview import example_task
from collection.views.welcome import ConsentForm, check_questions, welcome_page

# The pages' addresses differ only in their last part.
WELCOME, TASK, CLOSING = "../welcome/", "../task/", "../closing/"
GUEST = "guest-0123456789abcdef0123"


def way_out(batch: Batch) -> str:
    return reverse("admin:study_previews", args=[batch.study_id])


def try_welcome(request: HttpRequest, batch: Batch) -> HttpResponse:
    data = request.POST if request.method == "POST" else None
    form = ConsentForm(data, check_questions(batch), ask_payment=batch.terms.ask_payment)
    if form.is_valid():
        return HttpResponseRedirect(TASK)
    return welcome_page(batch, form, WELCOME, trial=way_out(batch))


def try_task(request: HttpRequest, batch: Batch) -> HttpResponse:
    stage, study = STAGES[batch.stage], batch.study
    data = request.POST if request.method == "POST" else None
    tasks = study.tasks.filter(stage=batch.stage, round=batch.round, withdrawn=False).order_by("pk")
    if task := (batch.pk and tasks.filter(batch=batch).first()) or tasks.first():
        form = stage.form_in(batch, task)(task, data)
    else:
        task = example_task(batch, study.dialogues.filter(withdrawn=False).exclude(base_turn=None).first())
        form = stage.example_form(batch, task, data)
    if form.is_valid():
        return HttpResponseRedirect(CLOSING)
    return page(
        stage.template,
        batch,
        trial=way_out(batch),
        form=form,
        dialogue=task.dialogue,
        instructions=stage.instructions_for(batch),
        task_number=1,
        minutes_left=batch.terms.hold_minutes,
        address=TASK,
    )


def try_closing(request: HttpRequest, batch: Batch) -> HttpResponse:
    """Shows a visit's last page or, where visits have none, the page between tasks."""
    if request.method == "POST":
        return HttpResponseRedirect(CLOSING if "pay_to" in request.POST else TASK)
    terms = batch.terms
    visit = Visit(batch=batch, tasks_done=terms.tasks_per_visit or 1)
    shown = {
        "trial": way_out(batch),
        "visit": visit,
        "tally": Tally(visit.tasks_done, batch.reward_for(visit.tasks_done)),
        "worker": Worker(platform_id="" if terms.invite_only or batch.channel_traits.recruits else GUEST),
        "guest_id": "",
        "address": CLOSING,
    }
    if not batch.ends_visits:
        return page("work/between.jinja", batch, **shown)
    # The button that leads back to a platform or a panel would report a visit that never was.
    has_way_back = batch.channel_traits.recruits or terms.return_url
    code = terms.completion_code or (batch.platform_state.completion_code if batch.platform_id else "")
    hand_back = HandBack(code=code, url="#" if has_way_back else "")
    return page("work/finished.jinja", batch, hand_back=hand_back, **shown)


PAGES = {"welcome": try_welcome, "task": try_task, "closing": try_closing}
