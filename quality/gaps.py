"""Tasks for just what filtering left missing. A gap that is being filled is no gap, so nothing loops."""

from collections import Counter, defaultdict
from collections.abc import Callable

from django.db.models import Count, Max

from collection.models import StageNumber, Study, Task
from collection.models.tasks import UNFINISHED
from collection.places import new_task
from quality.verdicts import Verdict, exported_responses, inferences_of, kept_inferences, superseded_ids


def missing_inferences(study: Study) -> list[Task]:
    """A Stage 1 task for each dialogue with questions that have no inference, or only filtered ones."""
    stage_1 = study.tasks.filter(stage=StageNumber.INFERENCES)
    busy = stage_1.filter(UNFINISHED).values("dialogue")
    inferences = inferences_of(study)
    verdicts = defaultdict(set)
    for dialogue_id, position, verdict in inferences.values_list("dialogue", "question__position", "verdict"):  # type: ignore[misc]
        verdicts[dialogue_id, position].add(verdict)
    positions = defaultdict(list)
    numbers = list(study.questions.values_list("position", flat=True))
    answered = stage_1.filter(gap_number=0, counted__gt=0, dialogue__withdrawn=False)
    idle = answered.exclude(dialogue__in=busy).order_by("dialogue")
    for dialogue_id in idle.values_list("dialogue", flat=True):
        for position in numbers:
            if verdicts[dialogue_id, position] <= {Verdict.FILTERED}:
                positions[dialogue_id].append(position)
    filled = dict(stage_1.filter(gap_number__gt=0).values_list("dialogue").annotate(Max("gap_number")))
    return [
        new_task(
            study=study,
            dialogue_id=pk,
            stage=StageNumber.INFERENCES,
            positions=asked,
            places=1,
            gap_number=filled.get(pk, 0) + 1,
        )
        for pk, asked in positions.items()
    ]


def missing_responses(study: Study) -> list[Task]:
    """Stage 2 tasks for kept inferences that have too few responses, once their earlier tasks are done."""
    unfinished = study.tasks.filter(UNFINISHED, stage=StageNumber.RESPONSES)
    busy = {first or pk for pk, first in unfinished.values_list("pk", "adds_to")}
    responses = dict(exported_responses(study).values_list("inference").annotate(Count("pk")))
    kept = kept_inferences(study).filter(dialogue__withdrawn=False).exclude(pk__in=superseded_ids(study))
    rows = kept.values_list("pk", "dialogue", "assignment__next_task", "question__position")
    lacking: dict[tuple[int, int], dict[int, int]] = defaultdict(dict)
    for pk, dialogue_id, task_id, position in rows.order_by("dialogue", "question__position"):
        if task_id and task_id not in busy and (count := study.votes_required - responses.get(pk, 0)) > 0:
            lacking[dialogue_id, task_id][position] = count
    return [
        new_task(
            study=study,
            dialogue_id=dialogue_id,
            stage=StageNumber.RESPONSES,
            positions=list(asked),
            places=places,
            gap_number=1,
            adds_to_id=task_id,
        )
        for (dialogue_id, task_id), counts in lacking.items()
        for asked, places in layers(counts).items()
    ]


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
