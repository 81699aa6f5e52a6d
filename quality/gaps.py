"""Tasks for just what filtering left missing. A gap that is being filled is no gap, so nothing loops."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

from django.db.models import Count, Max
from django.db.models.functions import Coalesce

from collection.models import Assignment, StageNumber, Study, Task
from collection.models.tasks import IS_A_CONTROLS, UNFINISHED
from collection.places import new_task
from quality.verdicts import Verdict, exported_responses, inferences_of, kept_inferences, superseded_ids


class FirstTask(NamedTuple):
    """A Stage 2 task that a gap task can add to."""

    dialogue_id: int
    pk: int
    condition: str
    part: int


def missing_inferences(study: Study) -> list[Task]:
    """A Stage 1 task for each set with questions that have no inference, or only filtered ones."""
    stage_1 = study.tasks.filter(stage=StageNumber.INFERENCES)
    verdicts = defaultdict(set)
    columns = ["dialogue", "assignment__set_number", "question__position", "verdict"]
    for *place, verdict in inferences_of(study).values_list(*columns):
        verdicts[*place].add(verdict)
    # A set that nobody has written yet is its first task's to fill.
    written = Assignment.objects.filter(
        task__in=stage_1.filter(gap_number=0, dialogue__withdrawn=False), status=Assignment.Status.COUNTED
    )
    busy = set(stage_1.filter(UNFINISHED, gap_number__gt=0).values_list("dialogue", "part"))
    numbers = list(study.questions.values_list("position", flat=True))
    filled = Counter(
        dict(stage_1.filter(gap_number__gt=0).values_list("dialogue").annotate(Max("gap_number")))
    )
    tasks = []
    for pk, part in sorted(set(written.values_list("task__dialogue", "set_number")) - busy):
        if asked := [each for each in numbers if verdicts[pk, part, each] <= {Verdict.FILTERED}]:
            filled[pk] += 1
            gap = {"dialogue_id": pk, "part": part, "positions": asked, "gap_number": filled[pk]}
            tasks.append(new_task(study=study, stage=StageNumber.INFERENCES, places=1, **gap))
    return tasks


def missing_responses(study: Study) -> list[Task]:
    """Stage 2 tasks for what has too few responses in a condition, once its earlier tasks are done."""
    unfinished = study.tasks.filter(UNFINISHED, stage=StageNumber.RESPONSES)
    busy = {first or pk for pk, first in unfinished.values_list("pk", "adds_to")}
    place = Coalesce("inference__question__position", "box")
    rows = exported_responses(study).values_list("assignment__first_task", place).annotate(Count("pk"))
    responses = Counter({(task_id, position): count for task_id, position, count in rows})
    lacking: dict[FirstTask, dict[int, int]] = defaultdict(dict)
    for task, position in wanted_replies(study):
        if task.pk not in busy and (count := study.votes_required - responses[task.pk, position]) > 0:
            lacking[task][position] = count
    return [
        new_task(
            study=study,
            dialogue_id=task.dialogue_id,
            stage=StageNumber.RESPONSES,
            condition=task.condition,
            part=task.part,
            positions=list(asked),
            places=places,
            gap_number=1,
            adds_to_id=task.pk,
        )
        for task, counts in sorted(lacking.items())
        for asked, places in layers(counts).items()
    ]


def wanted_replies(study: Study) -> Iterator[tuple[FirstTask, int]]:
    """Yields each task's kept inferences, or a control's boxes, by their position."""
    kept = kept_inferences(study).filter(dialogue__withdrawn=False).exclude(pk__in=superseded_ids(study))
    its_task = [f"assignment__next_task__{name}" for name in ("pk", "condition", "part")]
    for *task, position in kept.order_by("question__position").values_list(
        "dialogue", *its_task, "question__position"
    ):
        if (first := FirstTask(*task)).pk:
            yield first, position
    controls = study.tasks.filter(IS_A_CONTROLS, dialogue__withdrawn=False)
    boxes = study.questions.values_list("position", flat=True)
    yield from product(map(FirstTask._make, controls.values_list(*FirstTask._fields)), boxes)


def layers(lacking: dict[int, int]) -> Counter[tuple[int, ...]]:
    """Counts the workers for each set of questions: one for all that lack, one for those lacking two, etc."""
    depths = range(max(lacking.values()))
    return Counter(
        tuple(position for position, count in lacking.items() if count > depth) for depth in depths
    )


GAP_FINDERS: dict[int, Callable[[Study], list[Task]]] = {
    StageNumber.INFERENCES: missing_inferences,
    StageNumber.RESPONSES: missing_responses,
}
