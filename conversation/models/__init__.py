from conversation.models.model_runs import ModelRun
from conversation.models.setups import PERSON, TALK_STAGE, About, Partner, Setup
from conversation.models.talks import PrivateAnswer, Seat, Talk, Utterance

__all__ = [
    "PERSON",
    "TALK_STAGE",
    "About",
    "ModelRun",
    "Partner",
    "PrivateAnswer",
    "Seat",
    "Setup",
    "Talk",
    "Utterance",
]
