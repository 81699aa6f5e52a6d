"""Which batch offers which task."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from collection.db.locks import lock_study
from collection.models import Assignment, Batch, Dialogue, Task
from collection.models.batches import TaskKind
from collection.models.stages import ASKS_FOR_INFERENCES
from collection.models.tasks import UNFINISHED
from collection.places import fill_room


def of_kind(kind: TaskKind) -> Q:
    """Selects the tasks of this kind in any stage of its study."""
    size = Q(gap_number__gt=0) if kind.fills_gaps else Q(gap_number=0, round=kind.round)
    return Q(size, study=kind.study_id)


def waiting_tasks(kind: TaskKind) -> QuerySet[Task]:
    """Finds the tasks that a batch of this kind could take, started ones first."""
    tasks = Task.objects.filter(UNFINISHED, of_kind(kind), stage=kind.stage)
    return tasks.filter(batch=None, dialogue__withdrawn=False).order_by("-counted", "pk")


def dialogues_without_task(study_id: int, stage: int) -> QuerySet[Dialogue]:
    tasks = Task.objects.filter(dialogue=OuterRef("pk"), stage=stage, gap_number=0, withdrawn=False)
    return Dialogue.objects.filter(~Exists(tasks), study=study_id, base_turn__isnull=False, withdrawn=False)


def batches_with_room() -> QuerySet[Batch]:
    return Batch.objects.filter(room__gt=0).exclude(status=Batch.Status.CLOSED).order_by("pk")


def more_to_come(batch: Batch) -> bool:
    """Whether Stage 1 work that is under way, or awaits review, may still give this batch a task."""
    if not batch.room:
        return False
    earlier = Task.objects.filter(of_kind(batch.kind), ASKS_FOR_INFERENCES)
    under_way = earlier.filter(UNFINISHED, batch__isnull=False)
    waits = Q() if batch.study.hold_for_review else Q(assignments__visit__awaits_end=True)
    written = Q(assignments__status=Assignment.Status.COUNTED, assignments__next_task=None)
    return under_way.exists() or not earlier.exists() or earlier.filter(waits, written).exists()


@transaction.atomic
def offer_waiting_tasks(study_id: int, stage: int) -> None:
    """Gives waiting tasks to the batches that have room, oldest batch and started tasks first."""
    lock_study(study_id)
    for batch in batches_with_room().filter(study=study_id, stage=stage):
        fill_room(batch, waiting_tasks(batch.kind))


def offer_all_waiting_tasks() -> None:
    for batch in batches_with_room():
        if waiting_tasks(batch.kind).exists():
            offer_waiting_tasks(batch.study_id, batch.stage)
