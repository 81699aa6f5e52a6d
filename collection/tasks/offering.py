"""Which batch offers which task."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from collection.db.locks import lock_study
from collection.models import Assignment, Batch, Dialogue, Study, Task
from collection.models.batches import TaskKind
from collection.models.stages import ASKS_FOR_INFERENCES, REGISTERED
from collection.models.tasks import UNFINISHED
from collection.places import fill_room
from collection.studies.topics import is_only_a_topic


def of_kind(kind: TaskKind) -> Q:
    """Selects the tasks of this kind in any stage of its study."""
    size = Q(gap_number__gt=0) if kind.fills_gaps else Q(gap_number=0, round=kind.round)
    return Q(size, study=kind.study_id)


def waiting_tasks(kind: TaskKind) -> QuerySet[Task]:
    """Finds the tasks that a batch of this kind could take, started ones first."""
    tasks = Task.objects.filter(UNFINISHED, of_kind(kind), stage=kind.stage)
    waiting = tasks.filter(batch=None, dialogue__withdrawn=False).order_by("-counted", "pk")
    # An empty query can't be part of every other, so a live stage's gets a condition that no row meets.
    return waiting.filter(withdrawn=True) if REGISTERED[kind.stage].is_live else waiting


def goes_by_context(study: Study, kind: TaskKind) -> bool:
    """Whether a context has several tasks of this kind, for its sets and conditions, that go together."""
    return REGISTERED[kind.stage].judges and not kind.fills_gaps and study.stage_2_tasks_per_context > 1


def next_tasks_of(batch: Batch, study: Study) -> QuerySet[Task]:
    """Finds the waiting tasks that the batch takes next. One with a limit keeps to that many contexts."""
    tasks = waiting_tasks(batch.kind)
    if not goes_by_context(study, batch.kind):
        return tasks
    if limit := batch.terms.limit:
        own = batch.tasks.values("dialogue")
        others = tasks.exclude(dialogue__in=own).order_by("dialogue").values("dialogue").distinct()
        new = others[: max(0, limit - own.distinct().count())]
        tasks = tasks.filter(Q(dialogue__in=own) | Q(dialogue__in=new))
    return tasks.order_by("dialogue", "pk")


def dialogues_without_task(study_id: int, stage: int) -> QuerySet[Dialogue]:
    tasks = Task.objects.filter(dialogue=OuterRef("pk"), stage=stage, gap_number=0, withdrawn=False)
    ready = Dialogue.objects.filter(study=study_id, base_turn__isnull=False, withdrawn=False)
    return ready.filter(~Exists(tasks), ~is_only_a_topic())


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
    study = lock_study(study_id)
    for batch in batches_with_room().filter(study=study_id, stage=stage):
        fill_room(batch, next_tasks_of(batch, study))


def offer_all_waiting_tasks() -> None:
    for batch in batches_with_room():
        if waiting_tasks(batch.kind).exists():
            offer_waiting_tasks(batch.study_id, batch.stage)
