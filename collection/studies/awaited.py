"""Room that batches keep for a replacement dialogue until it has a base turn."""

from collections import Counter
from collections.abc import Collection

from django.db.models import QuerySet

from collection.models import Batch, Dialogue, Study, Task
from collection.models.dialogues import KeptRoom
from collection.models.stages import ASKS_FOR_INFERENCES, REGISTERED
from collection.places import fill_room, give_up_room, new_task
from collection.wakeups import wake


def rooms_per_dialogue(study: Study, stage: int) -> int:
    """Returns how many of a batch's tasks one dialogue takes: in Stage 2, one for each set and condition."""
    return study.stage_2_tasks_per_context if REGISTERED[stage].judges else 1


def offer_awaited(dialogue_ids: Collection[int]) -> None:
    """Gives each of these dialogues that now has a base turn its Stage 1 task."""
    rooms = KeptRoom.objects.filter(dialogue__in=dialogue_ids, dialogue__base_turn__isnull=False)
    for batch in Batch.objects.filter(ASKS_FOR_INFERENCES, pk__in=rooms.values("batch")):
        ready = rooms.filter(batch=batch).order_by("dialogue").values_list("dialogue", flat=True)
        tasks = Task.objects.bulk_create(
            new_task(
                study_id=batch.study_id,
                dialogue_id=pk,
                stage=batch.stage,
                places=batch.study.inferences_per_question,
            )
            for pk in ready[: batch.room]
        )
        fill_room(batch, Task.objects.filter(pk__in=[task.pk for task in tasks]))
        wake(batch)
    rooms.delete()


def stop_awaiting(dialogues: QuerySet[Dialogue]) -> None:
    """Gives up the room that was kept for these dialogues, and with it the money."""
    rooms = KeptRoom.objects.filter(dialogue__in=dialogues)
    counts = Counter(rooms.values_list("batch", flat=True))
    for batch in Batch.objects.filter(pk__in=counts).select_related("study"):
        give_up_room(batch.pk, counts[batch.pk] * rooms_per_dialogue(batch.study, batch.stage))
    rooms.delete()
