"""Which batch offers which task."""

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet, Sum

from collection.models import Assignment, Batch, Dialogue, StageNumber, Study, Task
from collection.models.tasks import UNFINISHED
from collection.studies import lock_study


def waiting_tasks(study_id: int, stage: int) -> QuerySet[Task]:
    return Task.objects.filter(UNFINISHED, study=study_id, stage=stage, batch=None)


def dialogues_without_task(study: Study, stage: int) -> QuerySet[Dialogue]:
    has_task = Exists(Task.objects.filter(dialogue=OuterRef("pk"), stage=stage, withdrawn=False))
    return study.dialogues.filter(~has_task, base_turn__isnull=False)


def batches_with_room() -> QuerySet[Batch]:
    return Batch.objects.filter(room__gt=0).exclude(status=Batch.Status.CLOSED).order_by("pk")


def unoffered_count(study: Study, stage: int) -> int:
    """The tasks, ready or still to come, that no batch has been launched for."""
    promised = batches_with_room().filter(study=study, stage=stage).aggregate(room=Sum("room", default=0))
    wanted = waiting_tasks(study.pk, stage).count() + dialogues_without_task(study, stage).count()
    return max(0, wanted - int(promised["room"]))


def more_to_come(batch: Batch) -> bool:
    """Whether Stage 1 work that is under way, or held for review, may still give this batch a task."""
    earlier = Task.objects.filter(study=batch.study_id, stage=StageNumber.INFERENCES)
    if not batch.room:
        return False
    under_way = earlier.filter(UNFINISHED, batch__isnull=False)
    unreviewed = earlier.filter(assignments__status=Assignment.Status.COUNTED, assignments__next_task=None)
    return under_way.exists() or not earlier.exists() or (batch.study.hold_for_review and unreviewed.exists())


@transaction.atomic
def offer_waiting_tasks(study_id: int, stage: int) -> None:
    """Gives waiting tasks to the batches that have room, oldest batch and started tasks first."""
    lock_study(study_id)
    for batch in batches_with_room().filter(study=study_id, stage=stage):
        chosen = waiting_tasks(study_id, stage).order_by("-counted", "pk").values("pk")[: batch.room]
        batch.room -= Task.objects.filter(pk__in=chosen).update(batch=batch)
        batch.save(update_fields=["room"])


def offer_all_waiting_tasks() -> None:
    for study_id, stage in set(batches_with_room().values_list("study", "stage")):
        if waiting_tasks(study_id, stage).exists():
            offer_waiting_tasks(study_id, stage)
