from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from collection.admin.base import ReadOnlyAdmin, for_each
from collection.models import Job
from collection.studies.jobs import cancel_job, restart_job


@admin.register(Job)
class JobAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "study", "state", "progress", "error", "created_at"]
    list_filter = ["study", "state", "kind"]
    list_select_related = ["study"]
    fields = ["study", "kind", "state", "progress", "outcome", "error", "actor", "created_at"]
    actions = ["cancel", "restart"]

    def progress(self, job: Job) -> str:
        return f"{min(job.done, job.total):,} of {job.total:,}" if job.total else ""

    @admin.action(description="Cancel the selected jobs", permissions=["change"])
    def cancel(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        for_each(request, jobs, cancel_job, "Cancelled")

    @admin.action(description="Start the selected jobs again", permissions=["change"])
    def restart(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        for_each(request, jobs, restart_job, "Started again")
