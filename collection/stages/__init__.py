from functools import partial

from django.db import transaction

from collection.stages.base import Stage
from collection.stages.inferences import InferenceStage
from collection.stages.responses import ResponseStage

STAGES: dict[int, Stage] = {stage.number: stage for stage in (InferenceStage(), ResponseStage())}


def note_data_set_changed(study_id: int) -> None:
    for stage in STAGES.values():
        transaction.on_commit(partial(stage.data_set_changed, study_id))
