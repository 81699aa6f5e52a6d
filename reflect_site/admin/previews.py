from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from collection.lib.languages import speaking
from collection.models import Batch, Study
from collection.models.stages import stage_choices, stages_with
from collection.views.trial import PAGES
from reflect_site.admin.pages import study_page, study_view


@study_view("view_study")
@require_safe
def previews_page(request: HttpRequest, study: Study) -> HttpResponse:
    return study_page(request, study, "previews", stages=stage_choices(has_own_command=False))


@csrf_exempt  # Workers' forms have no token, and a preview changes nothing.
@study_view("view_study")
def stage_preview(request: HttpRequest, study: Study, stage: int, name: str) -> HttpResponse:
    if stage not in stages_with(has_own_command=False):
        raise Http404
    latest = study.batches.filter(stage=stage, imported=False).last()
    return preview(request, latest or Batch(study=study, stage=stage), name)


@csrf_exempt
@study_view("view_study")
def batch_preview(request: HttpRequest, study: Study, batch_id: int, name: str) -> HttpResponse:
    return preview(request, get_object_or_404(study.batches, pk=batch_id), name)


def preview(request: HttpRequest, batch: Batch, name: str) -> HttpResponse:
    if name not in PAGES:
        raise Http404
    with speaking(batch.study.language):
        return PAGES[name](request, batch)
