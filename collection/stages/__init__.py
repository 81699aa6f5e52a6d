from typing import cast

from collection.db.after_commit import once_after_commit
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


def note_data_set_changed(study_id: int) -> None:
    for stage in STAGES.values():
        once_after_commit(stage.data_set_changed, study_id)
