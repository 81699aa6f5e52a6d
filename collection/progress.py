from dataclasses import dataclass

from django.db.models import Count, Sum

from collection.addresses import batch_url
from collection.models import Assignment, Batch, Study
from collection.stages import STAGES


@dataclass(frozen=True)
class BatchProgress:
    id: int
    stage: int
    channel: str
    status: str
    tasks: int
    wanted: int
    counted: int
    held: int
    url: str | None


def batch_progress(study: Study) -> list[BatchProgress]:
    assignments = Assignment.objects.filter(visit__batch__study=study)
    counts = {
        (batch_id, status): count
        for batch_id, status, count in assignments.values_list("visit__batch", "status").annotate(Count("pk"))
    }
    free = dict(study.tasks.filter(free_places__gt=0).values_list("batch").annotate(Sum("free_places")))
    progress = []
    for batch in study.batches.order_by("pk"):
        counted = counts.get((batch.pk, Assignment.Status.COUNTED), 0)
        held = counts.get((batch.pk, Assignment.Status.HELD), 0)
        to_come = free.get(batch.pk, 0) + batch.room * STAGES[batch.stage].places(study)
        progress.append(
            BatchProgress(
                id=batch.pk,
                stage=batch.stage,
                channel=batch.channel,
                status=batch.status,
                tasks=batch.capacity,
                wanted=counted + held + to_come,
                counted=counted,
                held=held,
                url=None if batch.status == Batch.Status.CLOSED else batch_url(batch),
            )
        )
    return progress
