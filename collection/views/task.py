"""The task page, and what a worker can do from it."""

from datetime import datetime, timedelta

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.utils import timezone
from django.views.decorators.http import require_POST

from collection.addresses import row_named_by, task_path, visit_path
from collection.db.queries import assignment_with_page
from collection.models import Assignment
from collection.stages import STAGES
from collection.stages.base import TaskForm
from collection.views.outcomes import Outcome, outcome_in
from collection.views.pages import earned_in, page, speak, to_task_or_visit, worker_view
from collection.views.problems import posted_texts, unknown_task_page
from collection.work.assignments import pay_for_withdrawn_task, return_task, save_draft
from collection.work.feedback import feedback_to_show
from collection.work.visits import hand_in

Status = Assignment.Status


def find_assignment(token: str) -> Assignment:
    assignment = row_named_by(token, Assignment, assignment_with_page)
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
    if form.is_bound and form.typed():
        save_draft(assignment, form)
    return page(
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
        draft_age=draft_age(assignment),
        draft_saved="saved" in request.GET,
        outcome=outcome_in(request),
        address=request.path,
    )


def to_visit(assignment: Assignment, outcome: Outcome | None) -> HttpResponse:
    path = visit_path(assignment.visit)
    return HttpResponseRedirect(outcome.added_to(path) if outcome else path)


def not_submitted(request: HttpRequest, assignment: Assignment, form: TaskForm) -> HttpResponse:
    """Says why these answers were not taken, and keeps them on the page."""
    if assignment.status == Status.WITHDRAWN:
        outcome = Outcome.WITHDRAWN
    elif not assignment.submitted_at:
        save_draft(assignment, form)  # Taking the task again brings the text back.
        outcome = Outcome.OVER_QUOTA if assignment.is_open else Outcome.SUBMITTED_TOO_LATE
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
        earned=earned_in(visit),
        address=visit_path(visit),
    )


def draft_age(assignment: Assignment) -> int | None:
    """Milliseconds since it was typed. Page and server trade ages, since their clocks may differ."""
    typed_at = assignment.drafted_at
    return (timezone.now() - typed_at) // timedelta(milliseconds=1) if typed_at else None


def typing_time(request: HttpRequest) -> datetime | None:
    age = request.POST.get("age", "")
    return timezone.now() - timedelta(milliseconds=int(age)) if age.isdecimal() and len(age) < 12 else None


@worker_view
def draft(request: HttpRequest, token: str) -> HttpResponse:
    """A post saves the draft. A page that comes back into view gets the task's present state."""
    assignment = find_assignment(token)
    if request.method != "POST":
        return JsonResponse(
            {
                "submitted": bool(assignment.submitted_at),
                "secondsLeft": assignment.seconds_left,
                "draft": assignment.draft,
                "age": draft_age(assignment),
            }
        )
    form = STAGES[assignment.task.stage].form_for(assignment, request.POST)
    save_draft(assignment, form, typing_time(request))
    if "autosave" in request.POST:
        return HttpResponse(status=204)
    if assignment.submitted_at:
        return not_submitted(request, assignment, form)
    return HttpResponseRedirect(f"{task_path(assignment)}?saved")


@worker_view
@require_POST
def give_back(request: HttpRequest, token: str) -> HttpResponse:
    assignment = find_assignment(token)
    return_task(assignment)
    return to_visit(assignment, Outcome.RETURNED_TOO_LATE if assignment.submitted_at else Outcome.RETURNED)
