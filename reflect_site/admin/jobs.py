"""The buttons that cancel a job, or start it again."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from collection.admin.base import telling_refusals
from collection.lib.errors import ReflectError
from collection.models import Job, Study
from collection.studies.jobs import cancel_job, restart_job
from reflect_site.actions.runs import RUNS
from reflect_site.admin.pages import posted_key, study_view

PAGES: dict[str, str] = {
    **dict.fromkeys(RUNS, "runs"),
    **dict.fromkeys([Job.Kind.UPLOAD, Job.Kind.SELECTION], "dialogues"),
    **dict.fromkeys([Job.Kind.LOAD_LABELS, Job.Kind.LOAD_SYSTEM], "ratings"),
}


@study_view("change_study", acts_on=None)
@require_POST
def change_job(request: HttpRequest, study: Study) -> HttpResponse:
    """The button's name says what to do, and its value is the job's id."""
    with telling_refusals(request):
        if job := study.jobs.filter(pk=posted_key(request, "cancel")).first():
            cancel_job(job)
            is_whole = job.kind in {*Job.READ_A_FILE, Job.Kind.DOWNLOAD}
            messages.success(request, "Cancelled." if is_whole else "Cancelled. What it had stored stays.")
        elif job := study.jobs.filter(pk=posted_key(request, "restart")).first():
            restart_job(job)
            messages.success(request, "It will start again.")
        else:
            raise ReflectError("Nothing was done, because that is no longer there.")
    if job and job.kind == Job.Kind.DOWNLOAD:
        return redirect("admin:study_download", study.pk, job.pk)
    return redirect(f"admin:study_{PAGES.get(job.kind if job else '', 'overview')}", study.pk)
