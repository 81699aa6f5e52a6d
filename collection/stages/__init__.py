from collection.stages.base import Stage
from collection.stages.inferences import InferenceStage
from collection.stages.responses import ResponseStage

STAGES: dict[int, Stage] = {stage.number: stage for stage in (InferenceStage(), ResponseStage())}
