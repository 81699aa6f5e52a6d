"""The tasks, ready or sure to come, that no batch has been launched for."""

from typing import NamedTuple

from django.db.models import F, Sum, Value

from collection.models import Study
from collection.models.batches import TaskKind
from collection.stages import STAGES
from collection.tasks.offering import batches_with_room, goes_by_context, waiting_tasks


class Unoffered(NamedTuple):
    lacking: int  # The workers that it wants.
    condition: str = ""  # Known only once the task is ready.


def unoffered_places(kind: TaskKind, places: int) -> list[int]:
    return [each.lacking for each in unoffered_tasks(kind, places)]


def unoffered_tasks(kind: TaskKind, places: int, limit: int | None = None) -> list[Unoffered]:
    """Lists the tasks of the first `limit` contexts, in the order in which a batch would take them."""
    alike = batches_with_room().filter(**kind._asdict())
    promised: int = alike.aggregate(room=Sum("room", default=0))["room"]
    ready = waiting_tasks(kind).annotate(
        to_come=Value(1),
        lacking=F("places") - F("counted"),
        later=Value(0),
        key=F("pk"),
        arm=F("condition"),
        about=F("dialogue"),
    )
    to_come = STAGES[kind.stage].sources_of_tasks_to_come(kind)
    later = to_come.annotate(lacking=Value(places), later=Value(1), key=F("pk"), arm=Value(""), about=F("pk"))
    # One statement reads both, or a task that a submission makes in between would be missed.
    columns = ["later", "lacking", "key", "to_come", "arm", "about"]
    rows = sorted(
        ready.order_by().values_list(*columns).union(later.order_by().values_list(*columns), all=True)
    )
    tasks = [
        (about, Unoffered(lacking, arm)) for _, lacking, _, count, arm, about in rows for _ in range(count)
    ]
    if not goes_by_context(Study.objects.get(pk=kind.study_id), kind):
        return [task for _, task in tasks[promised:]][:limit]
    begun = {about for is_later, *_, about in rows if not is_later}
    tasks = sorted(tasks, key=lambda each: (each[0] not in begun, each[0]))[promised:]
    contexts = set(list(dict.fromkeys(about for about, _ in tasks))[:limit])
    return [task for about, task in tasks if about in contexts]
