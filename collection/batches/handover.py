"""Hands a replaced dialogue's place in the running batches to the dialogue that replaces it."""

import math
from collections import Counter
from collections.abc import Collection, Mapping

from django.db.models import QuerySet

from collection.batches.removal import shrink_batches
from collection.db.locks import require_lock
from collection.lib.chunks import IDS_PER_QUERY, in_chunks
from collection.models import Batch, StageNumber, Study, Task
from collection.models.dialogues import KeptRoom
from collection.pay.budget import pays_by_the_task, spare_cents
from collection.places import make_room
from collection.stages import STAGES
from collection.studies.awaited import offer_awaited, rooms_per_dialogue
from collection.tasks.offering import offer_waiting_tasks


class Handover:
    """Notes the batches of outdated dialogues before they leave, to give their successors the room."""

    def __init__(self, study: Study, outdated: Collection[int]) -> None:
        require_lock(study=study.pk)
        self.study = study
        tasks = Task.objects.filter(dialogue__in=outdated, gap_number=0, withdrawn=False)
        judging = self.running(StageNumber.RESPONSES)
        # For each dialogue that was launched, its Stage 1 batch. That may have closed since.
        self.stage_1_batch: dict[int, int | None] = {
            pk: batch
            for rows in (
                tasks.filter(stage=StageNumber.INFERENCES),
                KeptRoom.objects.filter(dialogue__in=outdated, batch__stage=StageNumber.INFERENCES),
            )
            for pk, batch in rows.values_list("dialogue", "batch")
        }
        # A Stage 2 batch has a task for a dialogue that is written, and room for one that isn't yet.
        self.stage_2_tasks = Counter[int](tasks.filter(batch__in=judging).values_list("batch", flat=True))
        self.stage_2_room = self.room_in_stage_2()

    def running(self, stage: int) -> QuerySet[Batch]:
        batches = self.study.batches.filter(stage=stage, fills_gaps=False, imported=False)
        return batches.exclude(status=Batch.Status.CLOSED).order_by("pk")

    def room_in_stage_2(self) -> Counter[int]:
        return Counter(dict(self.running(StageNumber.RESPONSES).values_list("pk", "room")))

    def give_to(self, successors: Mapping[int, int]) -> dict[int, int]:
        """Offers each outdated dialogue's successor, in the order given, as far as the money goes.

        Returns, for each stage, how many are left for a launch.
        """
        stage_1_tasks = self.study.tasks.filter(stage=StageNumber.INFERENCES)
        has_task = set(stage_1_tasks.values_list("dialogue", flat=True))
        vacated = self.stage_2_tasks + (self.stage_2_room - self.room_in_stage_2())
        tasks_each = rooms_per_dialogue(self.study, StageNumber.RESPONSES)
        # A dialogue that had only some of its tasks in a batch hands on a whole place, if that is paid for.
        places = Counter({batch: math.ceil(tasks / tasks_each) for batch, tasks in vacated.items()})
        heirs: dict[int, list[tuple[int, int | None]]] = {
            StageNumber.INFERENCES: [
                (new, self.stage_1_batch[old])
                for old, new in successors.items()
                if old in self.stage_1_batch and new not in has_task
            ],
            StageNumber.RESPONSES: list(zip(successors.values(), places.elements(), strict=False)),
        }
        left = {int(stage): len(heirs[stage]) for stage in heirs}
        for stage in heirs:
            for batch in self.running(stage):
                left[stage] -= self.keep_room(batch, [new for new, pk in heirs[stage] if pk == batch.pk])
        for some in in_chunks(successors.values(), IDS_PER_QUERY):
            offer_awaited(some)
        offer_waiting_tasks(self.study.pk, StageNumber.RESPONSES)
        shrink_batches(self.study)
        return left

    def keep_room(self, batch: Batch, dialogue_ids: list[int]) -> int:
        """Keeps room in the batch for as many of the dialogues as it can pay for, and returns how many."""
        tasks_each, affordable = rooms_per_dialogue(self.study, batch.stage), self.tasks_affordable(batch)
        paid_for = dialogue_ids if affordable is None else dialogue_ids[: affordable // tasks_each]
        make_room(batch.pk, len(paid_for) * tasks_each)
        rooms = (KeptRoom(dialogue_id=pk, batch=batch) for pk in paid_for)
        KeptRoom.objects.bulk_create(rooms, ignore_conflicts=True)
        return len(paid_for)

    def tasks_affordable(self, batch: Batch) -> int | None:
        """Returns how many more tasks the batch may pay for, or None for any number."""
        if not pays_by_the_task(batch):  # A platform's job publishes only what is paid for.
            return None
        task_cents = batch.unit_cost_cents * STAGES[batch.stage].places(self.study)
        return max(0, spare_cents(self.study, batch)) // task_cents
