"""The Models page: what models can do for a study, and the runs so far."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_safe

from collection.models import Job, Study
from reflect_site.actions.runs import RUNS
from reflect_site.admin.pages import study_page, study_view
from reflect_site.services.run_log import LoggedRun

RUNS_A_PAGE = 20
LABELS = {
    "generate": "Generate replies",
    "label": "Label",
    "finetune": "Fine-tune",
    "draft": "Write Stage 1",
    "grounding": "Measure grounding",
    "rifts": "Score on Rifts",
    "forecast": "Forecast",
}


@study_view("add_batch")
@require_safe
def runs_page(request: HttpRequest, study: Study) -> HttpResponse:
    jobs = study.jobs.filter(kind__in=RUNS).order_by("-pk")
    page = Paginator(jobs, RUNS_A_PAGE).get_page(request.GET.get("page"))
    systems = dict(study.systems.values_list("name", "pk"))
    return study_page(
        request,
        study,
        "runs",
        kinds=[(name, label, RUNS[name].__doc__) for name, label in LABELS.items()],
        page=page,
        runs=[(LoggedRun(job), results_of(job, systems)) for job in page],
        is_busy=any(job.is_unfinished for job in page),
    )


def results_of(job: Job, systems: dict[str, int]) -> str:
    """Gives the address of what the run has made. One that broke off may have stored a part."""
    if number := job.result.get("round") or job.arguments.get("round"):
        if job.kind != Job.Kind.FORECAST:
            return reverse("admin:study_round", args=[job.study_id, number])
    elif pk := systems.get(job.result.get("system", "")):
        return reverse("admin:evaluation_output_changelist", query={"system__id__exact": pk})
    if job.kind == Job.Kind.DRAFT and job.arguments.keys() & {"for_workers", "from_system", "undo"}:
        return reverse("admin:study_previews", args=[job.study_id])
    if job.kind == Job.Kind.DRAFT:
        query = {"dialogue__study__id__exact": job.study_id, "show": "all"}
        return reverse("admin:quality_reviewedinference_changelist", query=query)
    has_a_round = job.kind in {Job.Kind.LABEL, Job.Kind.GROUNDING, Job.Kind.RIFTS}
    return reverse("admin:study_ratings" if has_a_round else "admin:study_measures", args=[job.study_id])
