from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from collection.lib.languages import speaking
from collection.models import Batch, Study
from collection.models.stages import stage_choices, stages_with
from collection.views.preview import closing_preview, task_preview, welcome_preview
from reflect_site.admin.pages import study_page, study_view


@study_view("view_study")
@require_safe
def previews_page(request: HttpRequest, study: Study) -> HttpResponse:
    return study_page(request, study, "previews", stages=stage_choices(has_own_command=False))


@csrf_exempt  # The welcome page posts on to the task. It changes nothing.
@study_view("view_study")
def preview(request: HttpRequest, study: Study, stage: int, name: str) -> HttpResponse:
    if stage not in stages_with(has_own_command=False):
        raise Http404
    batch = study.batches.filter(stage=stage).last() or Batch(study=study, stage=stage)
    with speaking(study.language):
        return preview_of(batch, name)


def preview_of(batch: Batch, name: str) -> HttpResponse:
    study, stage = batch.study, batch.stage
    match name:
        case "welcome":
            return welcome_preview(batch, reverse("admin:study_preview", args=[study.pk, stage, "task"]))
        case "task":
            dialogue = study.dialogues.exclude(base_turn=None).first()
            return task_preview(batch, study.tasks.filter(stage=stage).first(), dialogue)
        case "closing":
            return closing_preview(batch)
    raise Http404
