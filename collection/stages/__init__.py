from dataclasses import dataclass
from typing import cast

from django.db import transaction

from collection.models.stages import REGISTERED
from collection.stages.base import Stage
from collection.stages.inferences import InferenceStage
from collection.stages.responses import ResponseStage

STAGES = cast(dict[int, Stage], REGISTERED)


def register(stage: Stage) -> None:
    """Adds a stage. Another app calls this from its `ready`."""
    if type(STAGES.setdefault(stage.number, stage)) is not type(stage):
        raise ValueError(f"{STAGES[stage.number].label} already has the number {stage.number}.")


register(InferenceStage())
register(ResponseStage())


@dataclass(frozen=True)
class DataSetChange:
    study_id: int

    def __call__(self) -> None:
        for stage in STAGES.values():
            stage.data_set_changed(self.study_id)


def note_data_set_changed(study_id: int) -> None:
    """Tells the stages after the commit: once, however many answers the transaction has moved."""
    change = DataSetChange(study_id)
    if all(waiting != change for _, waiting, *_ in transaction.get_connection().run_on_commit):
        transaction.on_commit(change)
