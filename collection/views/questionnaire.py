"""The questionnaire's page, which stands between consent and a worker's first task."""

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from collection.addresses import task_path, visit_path
from collection.models import Batch, Visit, Worker
from collection.stages.rubric_forms import QuestionnaireForm
from collection.studies.rubric_copies import minutes_for
from collection.views.outcomes import Outcome
from collection.views.pages import page, to_task_or_visit
from collection.work.questionnaire import awaits_questionnaire, store_answers
from collection.work.visits import advance


def questionnaire_page(
    batch: Batch, form: QuestionnaireForm, address: str, *, trial: str = "", worker: Worker | None = None
) -> HttpResponse:
    minutes = minutes_for(batch.study.questionnaire)
    return page(
        "work/questionnaire.jinja",
        batch,
        form=form,
        minutes=minutes,
        address=address,
        trial=trial,
        worker=worker,
    )


def submit_questionnaire(request: HttpRequest, visit: Visit) -> HttpResponse:
    """Stores the answers and goes on. No page shows them again, since anyone can put an id in a link."""
    is_stored = False
    if awaits_questionnaire(visit):
        form = QuestionnaireForm(visit.batch.study, request.POST)
        if not form.is_valid():
            return questionnaire_page(visit.batch, form, visit_path(visit), worker=visit.worker)
        is_stored = store_answers(visit, form.answers())
    hold = advance(visit)
    if is_stored or visit.worker.questionnaire is None:
        return to_task_or_visit(visit, hold)
    return HttpResponseRedirect(Outcome.ANSWERED.added_to(task_path(hold) if hold else visit_path(visit)))
