from collection.models.answers import Inference, Response
from collection.models.decisions import Decision
from collection.models.dialogues import Dialogue, Embedding
from collection.models.studies import Question, Study, Wording
from collection.models.tasks import Batch, StageNumber, Task
from collection.models.work import Assignment, Visit, Worker

__all__ = [
    "Assignment",
    "Batch",
    "Decision",
    "Dialogue",
    "Embedding",
    "Inference",
    "Question",
    "Response",
    "StageNumber",
    "Study",
    "Task",
    "Visit",
    "Wording",
    "Worker",
]
