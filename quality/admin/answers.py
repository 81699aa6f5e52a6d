"""What an item's page shows of the answers that it is about."""

from collections.abc import Sequence
from typing import Any

from collection.models import Assignment, Inference, Response
from collection.workers.evidence import shown_tasks
from quality.review.outcomes import outcome_of


def details_of_answers(answers: Sequence[Inference | Response], work: Assignment) -> dict[str, Any]:
    """Gives the answers of one task with their evidence, and whether each is in the data set."""
    [task], chosen = shown_tasks([work]), {each.pk for each in answers}
    rows = [(each, outcome_of(each.answer)) for each in task.answers if each.answer.pk in chosen]
    return {"dialogue": work.task.dialogue, "task": task, "rows": rows, "is_control": work.task.is_control}
