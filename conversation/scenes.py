"""What a talk is about, who its sides are, and what each of them alone knows."""

from typing import NamedTuple

from collection.models import Dialogue
from conversation.models import Setup


class Scene(NamedTuple):
    topic: str
    roles: list[str]
    situations: list[str]


def scene_of(dialogue: Dialogue, setup: Setup) -> Scene:
    roles = setup.roles or [dialogue.names[0], dialogue.responder_after(1)]
    return Scene(dialogue.context or dialogue.turns[0], roles, setup.situations or ["", ""])
