from collection.models.answers import Feedback, Inference, Response
from collection.models.checks import PlantedCheck
from collection.models.decisions import Decided, Decision, Receipt, Scrub
from collection.models.dialogues import Dialogue, Embedding, Upload
from collection.models.jobs import Job
from collection.models.pay import Notice, Payment, Payout
from collection.models.platforms import CohortList, Heartbeat, Hit, Message, PlatformState
from collection.models.rosters import Roster, RosterMember
from collection.models.stages import StageNumber
from collection.models.studies import CheckQuestion, Question, Study, Wording
from collection.models.tasks import Batch, Task
from collection.models.work import Assignment, Invitation, Visit, Worker

__all__ = [
    "Assignment",
    "Batch",
    "CheckQuestion",
    "CohortList",
    "Decided",
    "Decision",
    "Dialogue",
    "Embedding",
    "Feedback",
    "Heartbeat",
    "Hit",
    "Inference",
    "Invitation",
    "Job",
    "Message",
    "Notice",
    "Payment",
    "Payout",
    "PlantedCheck",
    "PlatformState",
    "Question",
    "Receipt",
    "Response",
    "Roster",
    "RosterMember",
    "Scrub",
    "StageNumber",
    "Study",
    "Task",
    "Upload",
    "Visit",
    "Wording",
    "Worker",
]
