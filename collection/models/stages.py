"""What the tables know of stages. `collection.stages` has the stages themselves, and registers each."""

from collections.abc import Iterable
from typing import Any

from django.db import models
from django.db.models import Q


class StageTraits:
    """What code outside a stage's own module may ask about it."""

    number: int
    label: str
    instructions: str  # The kind of its Wording.
    # A worker who does a task of this stage joins its cohort, and is barred from any other cohort's stage.
    has_cohort = False
    # The stage's workers rate what others wrote, so nobody has one dialogue here and in a cohort's stage.
    rates = False
    # The stage's tasks show the inferences of Stage 1 work, and so come only as that work does.
    judges = False
    # In a study with conditions, each of the stage's workers is drawn into one, and gets only its tasks.
    has_conditions = False
    # The stage has a command of its own, and `launch` doesn't open it.
    has_own_command = False
    has_text_boxes = True
    # A task's workers do it together, in real time. They enter by a `Lobby`, and it ends their holds.
    # Each such task is made for one batch, and never waits for another.
    is_live = False
    task_noun = "task"

    def bars(self, batch: Any, worker: Any) -> bool:
        """Whether the worker's part in a live stage keeps them from all of this batch."""
        return False

    def conditions_in(self, study: Any) -> list[str]:
        """Names the conditions that the stage's workers are drawn into in this study."""
        return [each.name for each in study.arms] if self.has_conditions else []

    def answers_in(self, assignment: Any) -> Iterable[tuple[str, str]]:
        """Lists the questions and answers that the stage keeps in a table of its own, for a researcher."""
        return ()


REGISTERED: dict[int, StageTraits] = {}


def stages_with(**traits: bool) -> list[int]:
    """Returns the numbers of the stages that have these traits."""
    return [
        number
        for number, stage in sorted(REGISTERED.items())
        if all(getattr(stage, name) == value for name, value in traits.items())
    ]


def stage_choices(**traits: bool) -> list[tuple[int, str]]:
    return [(number, REGISTERED[number].label) for number in stages_with(**traits)]


def cohort_choices() -> list[tuple[int, str]]:
    return stage_choices(has_cohort=True)


class StageNumber(models.IntegerChoices):
    """The two stages whose answers make the data set, for the code that is about those answers."""

    INFERENCES = 1, "Stage 1"
    RESPONSES = 2, "Stage 2"


# Each selects tasks or batches.
ASKS_FOR_INFERENCES = Q(stage=StageNumber.INFERENCES)
ASKS_FOR_RESPONSES = Q(stage=StageNumber.RESPONSES)
