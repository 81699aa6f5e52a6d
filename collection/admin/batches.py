from functools import partial

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html

from collection.addresses import batch_url
from collection.admin.base import ReadOnlyAdmin, actor, for_each
from collection.batches.lifecycle import close_batch, pause_batch, resume_batch
from collection.models import Batch


@admin.register(Batch)
class BatchAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "study", "state", "capacity", "reward", "link", "problem"]
    list_filter = ["study", "stage", "status"]
    list_select_related = ["study"]
    actions = ["pause", "resume", "close"]

    def link(self, batch: Batch) -> str:
        return (
            batch.platform_id if batch.on_platform else format_html('<a href="{0}">{0}</a>', batch_url(batch))
        )

    def problem(self, batch: Batch) -> str:
        return batch.stop_reason or batch.warning

    @admin.action(description="Pause the selected batches", permissions=["change"])
    def pause(self, request: HttpRequest, batches: QuerySet[Batch]) -> None:
        for_each(request, batches, partial(pause_batch, actor=actor(request)), "Paused")

    @admin.action(description="Resume the selected batches", permissions=["change"])
    def resume(self, request: HttpRequest, batches: QuerySet[Batch]) -> None:
        for_each(request, batches, partial(resume_batch, actor=actor(request)), "Resumed")

    @admin.action(description="Close the selected batches", permissions=["change"])
    def close(self, request: HttpRequest, batches: QuerySet[Batch]) -> None:
        for_each(request, batches, partial(close_batch, actor=actor(request)), "Closed")
