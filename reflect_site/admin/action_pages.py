"""The page of any action: its form, its plan and the confirmation. Other pages' buttons post here too."""

from collections.abc import Sequence

from django.contrib import admin, messages
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from collection.access.acting import acting
from collection.access.rights import VIEW, require, studies_of
from collection.admin.base import actor, admin_page, as_key
from collection.admin.forms import form_for
from collection.lib.errors import ReflectError
from collection.models import Job, Receipt, Study
from collection.models.studies import new_key
from collection.studies.catalog import find_study
from reflect_site.actions import (
    ACTIONS,
    batches,
    conversing,
    labels,
    launching,
    members,
    notifications,
    packs,
    pay,
    rating,
    rounds,
    runs,
    sharing,
    studies,
    team,
    unloading,
    visits,
    workers,
)
from reflect_site.actions.base import Action, StudyAction
from reflect_site.actions.callers import Unconfirmed
from reflect_site.admin.input_forms import InputForm
from reflect_site.admin.packs import newest_job
from reflect_site.admin.page_caller import SENT_BEFORE, Page, to_confirm
from reflect_site.admin.pages import study_for
from reflect_site.admin.tabs import address_of
from reflect_site.admin.terms import terms_in

# These actions have pages of their own under Dialogues, which follow their jobs.
ON_THE_DIALOGUES_PAGE = {"load", "select"}
# Other pages have buttons for these actions. A refusal goes back there, since nothing typed can be lost.
BY_BUTTON = (batches.BatchAction, studies.Archive, pay.Owed)
WITH_A_PAGE_OF_THEIR_OWN = (workers.WorkerAction, visits.VisitAction, workers.Roster, sharing.Share)
# Any other action's name is a verb.
BUTTONS = {
    "roster": "Save",
    "member": "Save",
    "notify": "Save",
    "webhook": "Save",
    "invite_member": "Go on",
    "rubric": "Save",
    "owed": "Go on",
    "load_system": "Upload",
    "rate": "Open the round",
    "converse": "Open conversations",
    "unload_labels": "Take them out",
    "ask_team": "Ask the team",
}
TABS: dict[tuple[type[Action], ...], str] = {
    (launching.Launch, conversing.Converse): "launch",
    (runs.Run,): "runs",
    (rating.Rate, team.AskTeam, rounds.RoundAction, labels.LoadLabels, labels.LoadSystem): "ratings",
    (pay.Owed, pay.FairPay, visits.VisitAction): "fair_pay",
    (unloading.UnloadLabels,): "ratings",
    (studies.Withdraw,): "dialogues",
    (workers.WorkerAction,): "workers",
    (members.Member, members.InviteMember): "members",
    (notifications.Notify,): "notifications",
    (studies.Apply, studies.Copy, studies.Archive, studies.Delete, packs.Pack): "settings",
}


def page_after(
    kind: type[Action], study: Study | None, action: Action | None = None, rows: Sequence[Model] = ()
) -> HttpResponse:
    """The page that shows what the action has done to these rows."""
    acting().memberships.clear()  # The action may have given its actor a study, or taken one away.
    if rows and issubclass(kind, WITH_A_PAGE_OF_THEIR_OWN):
        return redirect(f"admin:{rows[0]._meta.app_label}_{rows[0]._meta.model_name}_change", rows[0].pk)
    if isinstance(action, studies.Copy):
        return redirect("admin:study_dialogues", find_study(action.name).pk)
    if kind in packs.ACTIONS:
        return newest_job(kind.named(), acting().user, study)
    if kind is notifications.Webhook:
        return redirect("admin:webhooks")
    if study is None or not studies_of(acting().user, VIEW).filter(pk=study.pk).exists():
        return redirect("admin:evaluation_rubric_changelist" if kind is labels.Rubric else "admin:index")
    if isinstance(action, rounds.RoundAction) and study.rounds.filter(number=action.round).exists():
        return redirect("admin:study_round", study.pk, action.round)
    if kind is labels.LoadSystem and not study.jobs.filter(kind=kind.named(), state__in=Job.UNFINISHED):
        return redirect("admin:study_measures", study.pk)
    # A launch leads to the dashboard, whose first panel has the workers' links.
    tab = tab_of(kind) if tab_of(kind) not in {"", "launch"} else "overview"
    return redirect(address_of(tab, study))


def tab_of(kind: type[Action]) -> str:
    return next((tab for kinds, tab in TABS.items() if issubclass(kind, kinds)), "")


def addressed(request: HttpRequest, name: str, pk: int | None) -> tuple[type[Action], Study | None]:
    """Checks the right to the action. Its study comes into focus, so its name finds it before a namesake."""
    kind = ACTIONS.get(name)
    if kind is None or name in ON_THE_DIALOGUES_PAGE or issubclass(kind, StudyAction) != bool(pk):
        raise Http404
    if pk:
        return kind, study_for(request, pk, kind.permission)
    require(actor(request), kind.permission)
    return kind, None


def action_in(form: InputForm, kind: type[Action], study: Study | None) -> Action:
    return kind.read(form.given() | ({"study": study.name} if study else {}))


def action_page(request: HttpRequest, name: str, pk: int | None = None) -> HttpResponse:
    """Shows the form, filled in from the address's query, and performs what it posts."""
    kind, study = addressed(request, name, pk)
    if issubclass(kind, BY_BUTTON) and hasattr(request, "typed"):
        return page_after(kind, study)
    initial = request.GET.dict()
    if study and kind is launching.Launch:
        initial = launching.earlier_terms(study, as_key(initial.get("stage", ""))) | initial
    if study and kind is conversing.Converse:
        initial = conversing.options_of_batch(study, as_key(initial.get("batch", ""))) | initial
    form = form_for(request, InputForm, model=kind, study=study, initial=initial)
    page, shown = Page(request), {}
    if form.is_valid():
        try:
            action = action_in(form, kind, study)
            if Receipt.objects.filter(key=page.receipt_key(action)).exists():
                messages.warning(request, SENT_BEFORE)
                return redirect(request.path)
            rows = action.acts_on()  # An erased worker can't be found by their id afterwards.
            page.report(action)
            return page_after(kind, study, action, rows or action.acts_on())
        except Unconfirmed as error:
            shown = to_confirm(page, action)
            if request.POST.get("confirm") or f"answer_{error.question.code}" in request.POST:
                messages.warning(request, str(error))
        except ReflectError as error:
            if issubclass(kind, BY_BUTTON):
                messages.error(request, str(error))
                return page_after(kind, study)
            form.refuse(error)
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
        terms=terms_in([kind.__doc__, *form.texts(), page.plan and page.plan.facts]),
        token=request.POST.get("token") or new_key(),
        **shown,
    )


def subjects(request: HttpRequest, name: str, pk: int | None = None) -> list[Model]:
    """The rows that the posted form acts on. A form that can't be read is refused later."""
    kind, study = addressed(request, name, pk)
    form = InputForm(request.POST, request.FILES, model=kind, study=study)
    try:
        return action_in(form, kind, study).acts_on() if form.is_valid() else []
    except ReflectError:
        return []


vars(action_page)["subjects"] = subjects
