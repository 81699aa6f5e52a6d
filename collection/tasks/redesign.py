"""Changes to a study's design, for the tasks that are waiting. The caller checks that it isn't frozen."""

from collections.abc import Mapping, Sequence
from typing import Any

from collection.db.bulk import save_many
from collection.db.locks import require_lock
from collection.models import Study
from collection.models.stages import ASKS_FOR_INFERENCES, ASKS_FOR_RESPONSES
from collection.places import resize_tasks
from collection.studies.conditions import store_conditions
from collection.tasks.chaining import stage_2_tasks


def set_conditions(study: Study, given: Sequence[Mapping[str, Any]]) -> None:
    """Stores the conditions, and gives each a task for every set of inferences that waits for Stage 2."""
    require_lock(study=study.pk)
    store_conditions(study, given)
    waiting = study.tasks.filter(ASKS_FOR_RESPONSES)
    shown = waiting.filter(source__isnull=False, withdrawn=False).select_related("source__task")
    sources = dict.fromkeys(task.source for task in shown.order_by("pk"))
    tasks = [task for work in sources if work for task in stage_2_tasks(study, work)]
    waiting.delete()
    save_many(tasks)


def set_inferences_per_question(study: Study, count: int) -> None:
    require_lock(study=study.pk)
    study.inferences_per_question = count
    study.save(update_fields=["inferences_per_question"])
    resize_tasks(study.tasks.filter(ASKS_FOR_INFERENCES, gap_number=0), count)
