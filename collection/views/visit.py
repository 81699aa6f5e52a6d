"""The page between tasks, which is also the closing page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from collection.addresses import row_named_by, task_path, visit_path
from collection.channels import CHANNELS
from collection.db.queries import visit_with_worker
from collection.lib.money import format_money
from collection.models import Assignment, Visit
from collection.views.pages import page, to_next_task, worker_view
from collection.work.claims import current_hold
from collection.work.refusals import refusal_in
from collection.work.visits import finish, may_finish


@worker_view
def visit_page(request: HttpRequest, token: str) -> HttpResponse:
    visit = row_named_by(token, Visit, visit_with_worker)
    batch = visit.batch
    if request.method == "POST":
        if "finish" in request.POST:
            finish(visit)
            return redirect(visit_path(visit))
        return to_next_task(visit, also_returned="retake" in request.POST)

    in_full = batch.on_platform and visit.finished_at
    earned = format_money(
        batch.unit_reward_cents if in_full else visit.tasks_done * batch.reward_cents, batch.currency
    )
    if visit.finished_at:
        hand_back = CHANNELS[batch.channel].hand_back(visit)
        return page("work/finished.jinja", batch, visit=visit, earned=earned, hand_back=hand_back)
    if hold := current_hold(visit):
        return redirect(task_path(hold))

    refusal = refusal_in(visit)
    unfinished = visit.assignments.filter(status=Assignment.Status.EXPIRED).exclude(draft={}).last()
    return page(
        "work/between.jinja",
        batch,
        visit=visit,
        earned=earned,
        refusal=refusal,
        address=visit_path(visit),
        just_returned="returned" in request.GET,
        can_retake=refusal and not refusal_in(visit, also_returned=True),
        can_finish=may_finish(visit),
        unfinished_path=unfinished and task_path(unfinished),
    )
