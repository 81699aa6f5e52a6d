from collection.models.answers import Inference, Response
from collection.models.decisions import Decision
from collection.models.dialogues import Dialogue, Embedding
from collection.models.pay import Notice, Payment
from collection.models.platforms import CohortList, Heartbeat, Hit
from collection.models.studies import Question, Study, Wording
from collection.models.tasks import Batch, StageNumber, Task
from collection.models.work import Assignment, Visit, Worker

__all__ = [
    "Assignment",
    "Batch",
    "CohortList",
    "Decision",
    "Dialogue",
    "Embedding",
    "Heartbeat",
    "Hit",
    "Inference",
    "Notice",
    "Payment",
    "Question",
    "Response",
    "StageNumber",
    "Study",
    "Task",
    "Visit",
    "Wording",
    "Worker",
]
