"""A batch's pages for a researcher to try. They check answers as the real ones do, and store nothing."""

from urllib.parse import urlencode

from django.db.models import Exists, OuterRef
from django.db.models.expressions import Combinable
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse

from collection.channels.base import HandBack
from collection.models import Batch, ModelDraft, Visit, Worker
from collection.stages import STAGES
from collection.stages.rubric_forms import QuestionnaireForm
from collection.views.pages import Tally, page
from collection.views.preview import example_task
from collection.views.questionnaire import questionnaire_page
from collection.views.welcome import ConsentForm, check_questions, welcome_page
from collection.work.questionnaire import asks_questionnaire

GUEST = "guest-0123456789abcdef0123"


class Trial:
    """One request for a page of a batch, as a worker of one condition would make it."""

    def __init__(self, request: HttpRequest, batch: Batch) -> None:
        self.batch, self.data = batch, request.POST if request.method == "POST" else None
        self.way_out = reverse("admin:study_previews", args=[batch.study_id])
        conditions = batch.traits.conditions_in(batch.study) or [""]
        self.condition = request.GET.get("condition") or conditions[0]
        if self.condition not in conditions:
            raise Http404

    def address(self, name: str) -> str:
        """The pages' addresses differ only in their last part."""
        return f"../{name}/" + (f"?{urlencode({'condition': self.condition})}" if self.condition else "")

    def go_to(self, name: str) -> HttpResponse:
        return HttpResponseRedirect(self.address(name))


def try_welcome(trial: Trial) -> HttpResponse:
    batch = trial.batch
    form = ConsentForm(trial.data, check_questions(batch), ask_payment=batch.terms.ask_payment)
    if form.is_valid():
        return trial.go_to("check")
    return welcome_page(batch, form, trial.address("welcome"), trial=trial.way_out)


def try_check(trial: Trial) -> HttpResponse:
    """Shows a condition's own instructions and check, which follow the draw."""
    questions = check_questions(trial.batch, trial.condition) if trial.condition else []
    form = ConsentForm(trial.data, questions)
    if not questions or form.is_valid():
        return trial.go_to("questionnaire")
    address = trial.address("check")
    return welcome_page(trial.batch, form, address, trial=trial.way_out, condition=trial.condition)


def try_questionnaire(trial: Trial) -> HttpResponse:
    study = trial.batch.study
    if not asks_questionnaire(trial.batch) or (form := QuestionnaireForm(study, trial.data)).is_valid():
        return trial.go_to("task")
    return questionnaire_page(trial.batch, form, trial.address("questionnaire"), trial=trial.way_out)


def lacks_a_draft(dialogue: str) -> Combinable:
    """Sorts a dialogue with a model's draft first, so that a preview shows one to correct."""
    return ~Exists(ModelDraft.objects.filter(dialogue=OuterRef(dialogue)))


def try_task(trial: Trial) -> HttpResponse:
    batch, data, condition = trial.batch, trial.data, trial.condition
    stage, study = STAGES[batch.stage], batch.study
    tasks = study.tasks.filter(stage=batch.stage, round=batch.round, condition=condition, withdrawn=False)
    tasks = tasks.order_by(lacks_a_draft("dialogue"), "pk")
    if task := (batch.pk and tasks.filter(batch=batch).first()) or tasks.first():
        form = stage.form_in(batch, task)(task, data)
    else:
        dialogues = study.dialogues.filter(withdrawn=False).exclude(base_turn=None)
        task = example_task(batch, dialogues.order_by(lacks_a_draft("pk"), "pk").first())
        task.condition = condition
        form = stage.example_form(batch, task, data)
    if form.is_valid():
        return trial.go_to("closing")
    return page(
        stage.template,
        batch,
        trial=trial.way_out,
        form=form,
        dialogue=task.dialogue,
        instructions=stage.instructions_for(batch, condition),
        task_number=1,
        minutes_left=batch.terms.hold_minutes,
        address=trial.address("task"),
    )


def try_closing(trial: Trial) -> HttpResponse:
    """Shows a visit's last page or, where visits have none, the page between tasks."""
    if trial.data is not None:
        return trial.go_to("closing" if "pay_to" in trial.data else "task")
    batch, terms = trial.batch, trial.batch.terms
    visit = Visit(batch=batch, tasks_done=terms.tasks_per_visit or 1)
    shown = {
        "trial": trial.way_out,
        "visit": visit,
        "tally": Tally(visit.tasks_done, batch.reward_for(visit.tasks_done)),
        "worker": Worker(platform_id="" if terms.invite_only or batch.channel_traits.recruits else GUEST),
        "guest_id": "",
        "address": trial.address("closing"),
    }
    if not batch.ends_visits:
        return page("work/between.jinja", batch, **shown)
    # The button that leads back to a platform or a panel would report a visit that never was.
    has_way_back = batch.channel_traits.recruits or terms.return_url
    code = terms.completion_code or (batch.platform_state.completion_code if batch.platform_id else "")
    hand_back = HandBack(code=code, url="#" if has_way_back else "")
    return page("work/finished.jinja", batch, hand_back=hand_back, **shown)


PAGES = {
    "welcome": try_welcome,
    "check": try_check,
    "questionnaire": try_questionnaire,
    "task": try_task,
    "closing": try_closing,
}
