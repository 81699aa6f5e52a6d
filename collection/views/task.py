"""The task page, and what a worker can do from it."""

from dataclasses import asdict
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.views.decorators.http import require_POST

from collection.addresses import row_named_by, task_path, visit_path
from collection.db.queries import assignment_with_page
from collection.models import Assignment
from collection.stages import STAGES
from collection.stages.forms import TaskForm
from collection.views.guests import remembering
from collection.views.outcomes import Outcome, outcome_in
from collection.views.pages import page, speak, tally_for, to_task_or_visit, worker_view
from collection.views.problems import posted_texts, unknown_task_page
from collection.views.task_state import state_of
from collection.work.assignments import pay_for_withdrawn_task, return_task
from collection.work.drafts import checksums, now_in_milliseconds, save_draft
from collection.work.feedback import feedback_to_show
from collection.work.late_work import take_up_again
from collection.work.visits import hand_in

Status = Assignment.Status


def find_assignment(token: str) -> Assignment:
    assignment = row_named_by(token, Assignment, assignment_with_page)
    if assignment.visit.batch.traits.is_live:
        raise Http404
    assignment.task.study, assignment.visit.worker = assignment.visit.batch.study, assignment.worker
    speak(assignment.visit.batch)
    return assignment


@worker_view
def task_page(request: HttpRequest, token: str) -> HttpResponse:
    try:
        assignment = find_assignment(token)
    except Http404:
        if posted_texts(request):
            return unknown_task_page(request)
        raise
    visit, task, posted = assignment.visit, assignment.task, request.method == "POST"
    stage = STAGES[task.stage]
    if assignment.worker.erased_at:
        return HttpResponseRedirect(visit_path(visit))
    if task.withdrawn and assignment.is_open and stage.is_blank(task):
        pay_for_withdrawn_task(assignment)
    if not (posted or assignment.is_open):
        was_withdrawn = assignment.status == Status.WITHDRAWN
        return to_visit(assignment, Outcome.WITHDRAWN if was_withdrawn else None)
    form = stage.form_for(assignment, request.POST if posted else None)
    if not assignment.is_open:
        return not_submitted(request, assignment, form)
    if form.is_valid():
        next_hold = hand_in(assignment, form, go_on="stop" not in request.POST)
        return (
            to_task_or_visit(visit, next_hold) if form.is_stored else not_submitted(request, assignment, form)
        )
    outcome = outcome_in(request)
    if form.is_bound:
        save_draft(assignment, form)
    if form.is_bound and form.typed() != assignment.draft:
        # A stale page's untouched boxes give way to what was typed elsewhere since.
        form = stage.form_for(assignment, dict.fromkeys(request.POST, "") | assignment.draft)
        outcome = Outcome.MERGED if form.is_valid() else None
    response = page(
        stage.template,
        visit.batch,
        form=form,
        assignment=assignment,
        worker=assignment.worker,
        instructions=assignment.instructions,
        dialogue=task.dialogue,
        feedback=feedback_to_show(assignment),
        task_number=visit.tasks_done + 1,
        minutes_left=-(-assignment.seconds_left // 60),
        state=live_state(assignment),
        opened_with=checksums(assignment.draft),
        draft_saved="saved" in request.GET,
        outcome=outcome,
        address=request.path,
        leave_path=visit_path(visit),
    )
    return remembering(request, response, task.study, assignment.worker)


def to_visit(assignment: Assignment, outcome: Outcome | None) -> HttpResponse:
    path = visit_path(assignment.visit)
    return HttpResponseRedirect(outcome.added_to(path) if outcome else path)


def not_submitted(request: HttpRequest, assignment: Assignment, form: TaskForm) -> HttpResponse:
    """Says why these answers were not taken, and keeps them on the page."""
    if assignment.status == Status.WITHDRAWN:
        outcome = Outcome.WITHDRAWN
    elif not assignment.submitted_at:
        save_draft(assignment, form)  # Taking the task again brings the text back.
        too_late = Outcome.OVER_QUOTA if assignment.visit.has_met_quota else Outcome.TOO_LATE_TO_PAY
        outcome = too_late if assignment.is_open else Outcome.SUBMITTED_TOO_LATE
    elif assignment.answers_hash == form.answers_hash():
        return to_visit(assignment, Outcome.REPEATED)
    else:
        outcome = Outcome.CHANGED
    visit = assignment.visit
    return page(
        "work/not_stored.jinja",
        visit.batch,
        outcome=outcome,
        texts=posted_texts(request),
        visit=visit,
        worker=assignment.worker,
        tally=tally_for(visit),
        address=visit_path(visit),
    )


def live_state(assignment: Assignment) -> dict[str, Any]:
    """What the page's script keeps up to date. `now` lets it time changes by the server's clock."""
    return asdict(state_of(assignment)) | {
        "secondsLeft": assignment.seconds_left,
        "changedAt": assignment.draft_times,
        "now": now_in_milliseconds(),
    }


@worker_view
def draft(request: HttpRequest, token: str) -> HttpResponse:
    """A post saves the draft. The page's script gets the merged draft and the task's present state."""
    assignment = find_assignment(token)
    if request.method == "POST":
        form = STAGES[assignment.task.stage].form_for(assignment, request.POST)
        save_draft(assignment, form)
        if "autosave" not in request.POST:
            if assignment.submitted_at:
                return not_submitted(request, assignment, form)
            return HttpResponseRedirect(f"{task_path(assignment)}?saved")
    return JsonResponse(live_state(assignment) | {"draft": assignment.draft})


@worker_view
@require_POST
def take_up(request: HttpRequest, token: str) -> HttpResponse:
    assignment = find_assignment(token)
    save_draft(assignment, STAGES[assignment.task.stage].form_for(assignment, request.POST))
    take_up_again(assignment)
    return HttpResponseRedirect(task_path(assignment))


@worker_view
@require_POST
def give_back(request: HttpRequest, token: str) -> HttpResponse:
    assignment = find_assignment(token)
    return_task(assignment)
    return to_visit(assignment, Outcome.RETURNED_TOO_LATE if assignment.submitted_at else Outcome.RETURNED)
