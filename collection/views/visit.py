"""The page between tasks, which is also the closing page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from collection.addresses import row_named_by, task_path, visit_path
from collection.channels import CHANNELS
from collection.db.queries import visit_with_worker
from collection.lib.text import storable
from collection.models import Assignment, Visit
from collection.stages.rubric_forms import QuestionnaireForm
from collection.views.guests import remembering
from collection.views.outcomes import Outcome, outcome_in
from collection.views.pages import page, speak, tally_for, to_next_task, worker_view
from collection.views.questionnaire import questionnaire_page, submit_questionnaire
from collection.work.claims import current_hold
from collection.work.feedback import feedback_between_tasks, is_personal
from collection.work.questionnaire import awaits_questionnaire
from collection.work.refusals import refusal_in
from collection.work.visits import finish, live_page_of, may_finish, set_pay_to


@worker_view
def visit_page(request: HttpRequest, token: str) -> HttpResponse:
    visit = row_named_by(token, Visit, visit_with_worker)
    batch, address, outcome = visit.batch, visit_path(visit), outcome_in(request)
    speak(batch)
    if request.method == "POST":
        if "questionnaire" in request.POST:
            return submit_questionnaire(request, visit)
        if "pay_to" in request.POST:
            pay_to = " ".join(storable(request.POST["pay_to"]).split())[:200]
            if not (pay_to and visit.worker.is_guest):
                return redirect(address)
            set_pay_to(visit.worker, pay_to)
            return redirect(Outcome.PAY_TO_SAVED.added_to(address))
        if "finish" in request.POST:
            finish(visit)
            return redirect(address)
        return to_next_task(visit, also_returned="retake" in request.POST)
    return remembering(request, current_page(visit, outcome), batch.study, visit.worker)


def current_page(visit: Visit, outcome: Outcome | None) -> HttpResponse:
    batch, worker = visit.batch, visit.worker
    if live_page := live_page_of(visit):
        return redirect(live_page)
    # An erased worker's task page sends them here, so it must not be offered back.
    if not (visit.finished_at or worker.erased_at) and (hold := current_hold(visit)):
        return redirect(outcome.added_to(task_path(hold)) if outcome else task_path(hold))

    refusal = None if visit.finished_at else refusal_in(visit)
    if not refusal and awaits_questionnaire(visit):
        return questionnaire_page(batch, QuestionnaireForm(batch.study), visit_path(visit), worker=worker)
    is_last_page = bool(visit.finished_at or refusal)
    shown = {
        "visit": visit,
        "worker": worker,
        "tally": tally_for(visit),
        "feedback": is_personal(visit) and feedback_between_tasks(worker, is_last_page=is_last_page),
        "outcome": outcome,
        "address": visit_path(visit),
    }
    if visit.finished_at:
        return page("work/finished.jinja", batch, hand_back=CHANNELS[batch.channel].hand_back(visit), **shown)
    # A draft without times is a model's, which the worker never touched.
    typed_in = visit.assignments.exclude(draft={}).exclude(draft_times={})
    unfinished = typed_in.filter(status=Assignment.Status.EXPIRED).last()
    return page(
        "work/between.jinja",
        batch,
        refusal=refusal,
        can_retake=refusal and not refusal_in(visit, also_returned=True),
        can_finish=may_finish(visit),
        unfinished_path=unfinished and task_path(unfinished),
        **shown,
    )
