"""The task page, and what a worker can do from it."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from collection.addresses import named_by, task_path, visit_path
from collection.assignments import return_task, save_draft, submit
from collection.feedback import mark_feedback_seen, unseen_feedback
from collection.models import Assignment
from collection.stages import STAGES
from collection.views.pages import page, to_next_task, worker_view


def find_assignment(token: str) -> Assignment:
    related = [
        "task__dialogue",
        "task__study",
        "task__tops_up",
        "worker",
        "visit__batch__study",
        "instructions",
    ]
    return get_object_or_404(Assignment.objects.select_related(*related), named_by(token, Assignment))


@worker_view
def task_page(request: HttpRequest, token: str) -> HttpResponse:
    assignment = find_assignment(token)
    visit, stage = assignment.visit, STAGES[assignment.task.stage]
    if (
        assignment.submitted_at
        or assignment.worker.erased_at
        or (request.method != "POST" and not assignment.is_open)
    ):
        return redirect(visit_path(visit))
    form = stage.form_class(
        assignment.task, request.POST if request.method == "POST" else None, assignment.draft
    )
    if not assignment.is_open:
        save_draft(assignment, form)  # Taking the task again brings the text back.
        return redirect(f"{visit_path(visit)}?returned")
    if form.is_valid():
        is_first_submission = submit(assignment, form)
        if is_first_submission:
            mark_feedback_seen(assignment)
        if is_first_submission and "stop" not in request.POST:
            return to_next_task(visit)
        return redirect(visit_path(visit))
    if form.is_bound and form.typed():
        save_draft(assignment, form)
    return page(
        stage.template,
        visit.batch,
        form=form,
        assignment=assignment,
        instructions=assignment.instructions,
        dialogue=assignment.task.dialogue,
        feedback=unseen_feedback(assignment),
        task_number=visit.tasks_done + 1,
        minutes_left=-(-assignment.seconds_left // 60),
        draft_saved="saved" in request.GET,
        paths={name: task_path(assignment, name) for name in ("task", "draft", "return")},
    )


@worker_view
@require_POST
def draft(request: HttpRequest, token: str) -> HttpResponse:
    assignment = find_assignment(token)
    save_draft(assignment, STAGES[assignment.task.stage].form_class(assignment.task, request.POST))
    if "autosave" in request.POST:
        return HttpResponse(status=204)
    return redirect(f"{task_path(assignment)}?saved")


@worker_view
@require_POST
def give_back(request: HttpRequest, token: str) -> HttpResponse:
    assignment = find_assignment(token)
    return_task(assignment)
    return redirect(f"{visit_path(assignment.visit)}?returned")
