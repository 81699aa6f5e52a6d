"""Live talks as a stage, on the same tasks, channels and pay as the others. One task is one talk."""

from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy

from collection.models import Batch
from collection.models.batches import TaskKind
from collection.stages.base import Stage
from conversation.models import TALK_STAGE


class TalkStage(Stage):
    number, label = TALK_STAGE, "Conversations"
    has_own_command = is_live = True
    has_text_boxes = False  # How its text was typed is not recorded.
    title = gettext_lazy("Have a conversation")
    summary = gettext_lazy("Take turns in a short chat, and say what you can tell about each other.")
    instructions = "conversation"
    usual_minutes = 10

    def sources_of_tasks_to_come(self, kind: TaskKind) -> QuerySet[Any]:
        return super().sources_of_tasks_to_come(kind).none()

    def prepare_tasks(self, batch: Batch, count: int) -> None:
        """Does nothing, since a batch of talks is quoted with all its tasks."""
