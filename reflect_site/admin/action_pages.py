"""The page of any action: its form, its plan and the confirmation. Other pages' buttons post here too."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import linebreaksbr

from collection.admin.base import actor, admin_page
from collection.admin.forms import form_for
from collection.lib.errors import ReflectError
from collection.lib.text import short_hash
from collection.lib.watching import Outcome
from collection.models import Job, Receipt, Study
from collection.models.studies import new_key
from reflect_site.actions import (
    ACTIONS,
    batches,
    labels,
    launching,
    pay,
    rating,
    runs,
    studies,
    visits,
    workers,
)
from reflect_site.actions.base import COST, Action, Plan, Question, StudyAction, require
from reflect_site.actions.callers import Caller, Unconfirmed
from reflect_site.actions.remedies import as_field, worded
from reflect_site.admin.input_forms import InputForm

JOBS_SHOWN = 10
SENT_BEFORE = "That form has been sent already, so nothing was done. Use this new one for more."
# These have their forms on the Dialogues page, which follows their jobs.
ON_THE_DIALOGUES_PAGE = {"load", "select"}
# Other pages have buttons for these. A refusal goes back to that page, since nothing typed can be lost.
BY_BUTTON = (batches.BatchAction, studies.Archive, pay.Owed)
BUTTONS = {"roster": "Save", "rubric": "Save", "owed": "Go on"}  # Any other action's name is a verb.
TABS: dict[tuple[type[Action], ...], str] = {
    (launching.Launch,): "launch",
    (runs.Run,): "runs",
    (rating.Rate, labels.LoadLabels, labels.LoadSystem): "ratings",
    (pay.Owed, pay.FairPay): "fair_pay",
    (studies.Apply, studies.Copy, studies.Archive, studies.Delete): "settings",
}


def confirmation(action: Action, plan: Plan[Any]) -> str:
    """What a person confirms: a hash of their choices, and then each number of the estimate."""
    numbers = [each for each in plan.estimate.values() if isinstance(each, int)]
    rest = [each for each in plan.estimate.values() if not isinstance(each, int)]
    return "/".join(map(str, [short_hash(action.model_dump(mode="json"), rest), *numbers]))


def covers(confirmed: str, now: str) -> bool:
    """Whether a confirmation still holds. Work that came in meanwhile only makes a plan smaller."""
    (choices, *limits), (choices_now, *numbers) = confirmed[:1000].split("/"), now.split("/")
    return (choices, len(limits)) == (choices_now, len(numbers)) and all(
        limit.isdecimal() and int(number) <= int(limit) for limit, number in zip(limits, numbers, strict=True)
    )


class Page(Caller):
    """Takes its answers from the posted form, and leaves long work to a job."""

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(actor(request))
        self.request, self.posted = request, request.POST

    def show(self, action: Action, plan: Plan[Any]) -> None:
        if not plan.estimate:
            super().show(action, plan)
        elif not covers(self.posted.get("confirm", ""), confirmation(action, plan)):
            raise Unconfirmed(Question("The cost or your choices have changed. Check them again.", COST))

    def agrees(self, question: Question) -> bool:
        if question.code == COST:
            return "confirm" in self.posted
        return self.posted.get(f"answer_{question.code}", "").strip() == (question.to_type or "on")

    def receipt_key(self, action: Action) -> str:
        return short_hash(action.named(), self.posted.get("token") or new_key())

    def apply(self, action: Action, plan: Plan[Any]) -> Outcome:
        """Spends the form's token first, so that neither Back nor a crash can make the form act twice."""
        receipt, is_new = Receipt.objects.get_or_create(key=self.receipt_key(action))
        if not is_new:
            raise ReflectError(SENT_BEFORE)
        try:
            return action.start(plan, self)
        except ReflectError:
            receipt.delete()
            raise

    def report(self, outcome: Outcome) -> None:
        messages.success(self.request, linebreaksbr(outcome.summary, autoescape=True))
        for note in outcome.notes:
            if note.text:
                messages.warning(self.request, note.text)


def page_after(kind: type[Action], study: Study | None, action: Action | None = None) -> HttpResponse:
    """The page that shows what the action has done."""
    if isinstance(action, workers.WorkerAction | visits.VisitAction | workers.Roster) and (
        rows := action.acts_on()
    ):
        return redirect(f"admin:collection_{rows[0]._meta.model_name}_change", rows[0].pk)
    if isinstance(action, studies.Copy):
        return redirect("admin:study_dialogues", Study.objects.get(name=action.name).pk)
    if study is None or not Study.objects.filter(pk=study.pk).exists():
        return redirect("admin:evaluation_rubric_changelist" if kind is labels.Rubric else "admin:index")
    if issubclass(kind, runs.Run):
        return redirect("admin:study_action", study.pk, kind.named())
    pages = {"fair_pay": "study_fair_pay", "ratings": "study_ratings", "settings": "collection_study_change"}
    page = "study_overview" if kind is rating.Rate else pages.get(tab_of(kind), "study_overview")
    return redirect(f"admin:{page}", study.pk)


def tab_of(kind: type[Action]) -> str:
    return next((tab for kinds, tab in TABS.items() if issubclass(kind, kinds)), "")


def addressed(name: str, pk: int | None) -> tuple[type[Action], Study | None]:
    if name not in ACTIONS.keys() - ON_THE_DIALOGUES_PAGE or issubclass(ACTIONS[name], StudyAction) != bool(
        pk
    ):
        raise Http404
    return ACTIONS[name], get_object_or_404(Study, pk=pk) if pk else None


def action_in(form: InputForm, kind: type[Action], study: Study | None) -> Action:
    return kind.read(form.given() | ({"study": study.name} if study else {}))


def action_page(request: HttpRequest, name: str, pk: int | None = None) -> HttpResponse:
    """Shows the form, filled in from the address's query, and performs what it posts."""
    kind, study = addressed(name, pk)
    require(actor(request), kind.permission)
    if issubclass(kind, BY_BUTTON) and hasattr(request, "typed"):
        return page_after(kind, study)
    form, page, shown = (
        form_for(request, InputForm, model=kind, initial=request.GET.dict()),
        Page(request),
        {},
    )
    if form.is_valid():
        try:
            action = action_in(form, kind, study)
            if Receipt.objects.filter(key=page.receipt_key(action)).exists():
                messages.warning(request, SENT_BEFORE)
                return redirect(request.path)
            page.report(page.perform(action))
            return page_after(kind, study, action)
        except Unconfirmed as error:
            shown = to_confirm(page, action)
            if request.POST.get("confirm") or f"answer_{error.question.code}" in request.POST:
                messages.warning(request, str(error))
        except ReflectError as error:
            if issubclass(kind, BY_BUTTON):
                messages.error(request, str(error))
                return page_after(kind, study)
            form.refuse(error)
    if study and issubclass(kind, runs.Run):
        jobs = list(study.jobs.filter(kind__in=runs.RUNS).order_by("-pk")[:JOBS_SHOWN])
        kinds = [(each, Job.Kind(each).label) for each in runs.RUNS]
        shown |= {"kinds": kinds, "jobs": jobs, "is_busy": any(job.is_unfinished for job in jobs)}
    return admin_page(
        admin.site.get_model_admin(Study),
        request,
        "admin/study/action.html",
        str(study or name.capitalize()),
        study=study,
        tab=tab_of(kind),
        name=name,
        verb=BUTTONS.get(name, name.replace("_", " ").capitalize()),
        help=kind.__doc__,
        has_estimate="dry_run" in kind.switches,
        form=form,
        token=request.POST.get("token") or new_key(),
        **shown,
    )


def to_confirm(page: Page, action: Action) -> dict[str, Any]:
    plan = page.plan
    questions = action.cautions() + (plan.questions if plan else [])
    return {
        "plan": plan,
        "notes": [(each.code, worded(each, type(action), as_field)) for each in (plan.notes if plan else [])],
        "confirmation": confirmation(action, plan) if plan else "",
        "questions": [(each, page.agrees(each)) for each in questions if each.code != COST],
        "spending": next((each.text.rstrip("?") for each in questions if each.code == COST), ""),
    }


def subjects(request: HttpRequest, name: str, pk: int | None = None) -> list[Model]:
    """The rows that the posted form acts on. A form that can't be read is refused later."""
    kind, study = addressed(name, pk)
    form = InputForm(request.POST, request.FILES, model=kind)
    try:
        return action_in(form, kind, study).acts_on() if form.is_valid() else []
    except ReflectError:
        return []


vars(action_page)["subjects"] = subjects
