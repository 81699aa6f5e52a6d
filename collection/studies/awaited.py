"""Room that batches keep for a replacement dialogue until it has a base turn."""

from collections import Counter
from collections.abc import Collection

from django.db.models import F, QuerySet
from django.db.models.functions import Least

from collection.models import Batch, Dialogue, StageNumber, Task
from collection.models.dialogues import KeptRoom
from collection.wakeups import wake


def offer_awaited(dialogue_ids: Collection[int]) -> None:
    """Gives each that now has a base turn its Stage 1 task. Call it under the study's lock."""
    rooms = KeptRoom.objects.filter(dialogue__in=dialogue_ids, dialogue__base_turn__isnull=False)
    for batch in Batch.objects.filter(pk__in=rooms.values("batch"), stage=StageNumber.INFERENCES):
        ready = rooms.filter(batch=batch).order_by("dialogue").values_list("dialogue", flat=True)
        tasks = Task.objects.bulk_create(
            Task(
                study_id=batch.study_id,
                dialogue_id=pk,
                stage=batch.stage,
                batch=batch,
                places=1,
                free_places=1,
            )
            for pk in ready[: batch.room]
        )
        Batch.objects.filter(pk=batch.pk).update(room=F("room") - len(tasks))
        wake(batch)
    rooms.delete()


def stop_awaiting(dialogues: QuerySet[Dialogue]) -> None:
    """Gives up the room that was kept for these dialogues, and with it the money."""
    rooms = KeptRoom.objects.filter(dialogue__in=dialogues)
    for batch_id, count in Counter(rooms.values_list("batch", flat=True)).items():
        freed = Least(F("room"), count)
        Batch.objects.filter(pk=batch_id).update(room=F("room") - freed, capacity=F("capacity") - freed)
    rooms.delete()
