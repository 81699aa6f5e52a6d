from urllib.parse import urlencode

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from collection.lib.languages import speaking
from collection.models import Batch, Study
from collection.models.stages import REGISTERED, stage_choices, stages_with
from collection.pay.questionnaire import questionnaire_pay
from collection.views.trial import PAGES, Trial
from reflect_site.admin.pages import study_page, study_view


@study_view("view_study")
@require_safe
def previews_page(request: HttpRequest, study: Study) -> HttpResponse:
    stages = [
        (number, f"{label} ({name})" if name else label, f"?{urlencode({'condition': name})}" if name else "")
        for number, label in stage_choices(has_own_command=False)
        for name in REGISTERED[number].conditions_in(study) or [""]
    ]
    return study_page(request, study, "previews", stages=stages)


@csrf_exempt  # Workers' forms have no token, and a preview changes nothing.
@study_view("view_study")
def stage_preview(request: HttpRequest, study: Study, stage: int, name: str) -> HttpResponse:
    if stage not in stages_with(has_own_command=False):
        raise Http404
    latest = study.batches.filter(stage=stage, imported=False).last()
    if latest and latest.status == Batch.Status.CLOSED:
        # The next batch will be priced with the questionnaire that the study has now.
        vars(latest).update(questionnaire_pay(study, latest.terms).columns())
    return preview(request, latest or Batch(study=study, stage=stage), name)


@csrf_exempt
@study_view("view_study")
def batch_preview(request: HttpRequest, study: Study, batch_id: int, name: str) -> HttpResponse:
    return preview(request, get_object_or_404(study.batches, pk=batch_id), name)


def preview(request: HttpRequest, batch: Batch, name: str) -> HttpResponse:
    if name not in PAGES:
        raise Http404
    with speaking(batch.study.language):
        return PAGES[name](Trial(request, batch))
