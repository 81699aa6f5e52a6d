"""The task page, and what a worker can do from it."""

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.views.decorators.http import require_POST

from collection.addresses import row_named_by, task_path, visit_path
from collection.db.queries import assignment_with_page
from collection.models import Assignment
from collection.stages import STAGES
from collection.views.pages import page, to_task_or_visit, worker_view
from collection.work.assignments import return_task, save_draft
from collection.work.feedback import feedback_to_show
from collection.work.visits import hand_in


def find_assignment(token: str) -> Assignment:
    assignment = row_named_by(token, Assignment, assignment_with_page)
    assignment.task.study, assignment.visit.worker = assignment.visit.batch.study, assignment.worker
    return assignment


@worker_view
def task_page(request: HttpRequest, token: str) -> HttpResponse:
    assignment = find_assignment(token)
    visit, stage = assignment.visit, STAGES[assignment.task.stage]
    if (
        assignment.submitted_at
        or assignment.worker.erased_at
        or (request.method != "POST" and not assignment.is_open)
    ):
        return HttpResponseRedirect(visit_path(visit))
    form = stage.form_class(
        assignment.task, request.POST if request.method == "POST" else None, assignment.draft
    )
    if not assignment.is_open:
        save_draft(assignment, form)  # Taking the task again brings the text back.
        return HttpResponseRedirect(f"{visit_path(visit)}?returned")
    if form.is_valid():
        return to_task_or_visit(visit, hand_in(assignment, form, go_on="stop" not in request.POST))
    if form.is_bound and form.typed():
        save_draft(assignment, form)
    return page(
        stage.template,
        visit.batch,
        form=form,
        assignment=assignment,
        instructions=assignment.instructions,
        dialogue=assignment.task.dialogue,
        feedback=feedback_to_show(assignment),
        task_number=visit.tasks_done + 1,
        minutes_left=-(-assignment.seconds_left // 60),
        draft_saved="saved" in request.GET,
        address=request.path,
    )


@worker_view
@require_POST
def draft(request: HttpRequest, token: str) -> HttpResponse:
    assignment = find_assignment(token)
    save_draft(assignment, STAGES[assignment.task.stage].form_class(assignment.task, request.POST))
    if "autosave" in request.POST:
        return HttpResponse(status=204)
    return HttpResponseRedirect(f"{task_path(assignment)}?saved")


@worker_view
@require_POST
def give_back(request: HttpRequest, token: str) -> HttpResponse:
    assignment = find_assignment(token)
    return_task(assignment)
    return HttpResponseRedirect(f"{visit_path(assignment.visit)}?returned")
