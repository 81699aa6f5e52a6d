"""How Stage 1 work becomes a Stage 2 task in each condition, and stops being one."""

from collections import Counter
from collections.abc import Collection
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from collection.db.locks import lock, unless_held_up
from collection.db.prepared import save
from collection.models import Assignment, Condition, StageNumber, Study, Task
from collection.models.stages import ASKS_FOR_INFERENCES, ASKS_FOR_RESPONSES
from collection.models.tasks import IS_A_CONTROLS, SEEN
from collection.places import make_room, new_task, take_from_batches, take_off_offer
from collection.studies.topics import is_only_a_topic
from collection.tasks.offering import offer_waiting_tasks


def join_a_set(assignment: Assignment) -> None:
    """Gives counted Stage 1 work a set of its dialogue's that no other work has: its earlier one if it can.

    Counting the work has locked its task, so two workers can't take one set.
    """
    task, number = assignment.task, assignment.task.part
    if task.places > 1:
        others = task.assignments.filter(status=Assignment.Status.COUNTED).exclude(pk=assignment.pk)
        taken = set(others.values_list("set_number", flat=True))
        number = next(each for each in [assignment.set_number, *range(task.places)] if each not in taken)
    if number != assignment.set_number:
        assignment.set_number = number
        save(assignment, ("set_number",))


def stage_2_tasks(study: Study, work: Assignment) -> list[Task]:
    """Makes the work's unsaved task in each condition. A control has no gap where an inference had one."""
    return [
        new_task(
            study=study,
            dialogue_id=work.task.dialogue_id,
            stage=StageNumber.RESPONSES,
            condition=condition.name,
            source=work if condition.inferences else None,
            part=work.set_number,
            gap_number=work.task.gap_number,
            positions=work.task.positions,
            places=study.votes_required,
        )
        for condition in study.arms or [Condition()]
        if condition.inferences or not work.task.gap_number
    ]


def sources_of_stage_2_tasks(study: Study, *, fills_gaps: bool) -> QuerySet[Any]:
    """Finds the dialogues, or the Stage 1 gap tasks, that lack Stage 2 tasks. `to_come` is how many."""
    made = Task.objects.filter(ASKS_FOR_RESPONSES, adds_to=None, withdrawn=False)
    sources: QuerySet[Any]
    if fills_gaps:
        sources = study.tasks.filter(ASKS_FOR_INFERENCES, gap_number__gt=0, dialogue__withdrawn=False)
        made = made.filter(dialogue=OuterRef("dialogue"), gap_number=OuterRef("gap_number"))
    else:
        sources = study.dialogues.filter(~is_only_a_topic(), base_turn__isnull=False, withdrawn=False)
        made = made.filter(dialogue=OuterRef("pk"), gap_number=0)
    wanted = study.judging_conditions if fills_gaps else study.stage_2_tasks_per_context
    count = Coalesce(Subquery(made.values("dialogue").annotate(made=Count("pk")).values("made")), 0)
    return sources.annotate(to_come=wanted - count).filter(to_come__gt=0)


def pass_to_stage_2(assignment: Assignment) -> None:
    study = assignment.task.study
    for task in stage_2_tasks(study, assignment):
        own = Task.objects.filter(condition=task.condition)
        if task.source:
            exists = own.filter(source=assignment).update(withdrawn=False, part=task.part)
        else:
            exists = own.filter(IS_A_CONTROLS, dialogue=task.dialogue_id, part=task.part).count()
        if not exists:
            task.save()
    # Offering after the commit sees a batch that was launched meanwhile. If it fails, the sweep does it.
    transaction.on_commit(partial(unless_held_up()(offer_waiting_tasks), study.pk, StageNumber.RESPONSES))


def withdraw_from_stage_2(work_ids: Collection[int]) -> None:
    """Takes back the Stage 2 tasks that show this work, and makes room for their replacements.

    A task that a worker has seen may have cost money, so only an unpaid batch makes room to replace it.
    A control's task shows none of the work. Once seen, it stays for the work that takes this one's place.
    """
    same_set = Task.objects.filter(
        source__in=work_ids,
        dialogue=OuterRef("dialogue"),
        part=OuterRef("part"),
        gap_number=0,
        withdrawn=False,
    )
    dialogues = Assignment.objects.filter(pk__in=work_ids).values("task__dialogue")
    locked = lock(
        tasks=Task.objects.filter(
            Q(source__in=work_ids) | Q(IS_A_CONTROLS, Exists(same_set)), dialogue__in=dialogues
        )
    ).tasks
    if not locked:
        return
    tasks = Task.objects.filter(pk__in=[task.pk for task in locked])
    seen = set(tasks.filter(SEEN).values_list("pk", flat=True))
    tasks = tasks.exclude(source=None, pk__in=seen)
    take_off_offer(Task.objects.filter(adds_to__in=tasks), withdrawn=True)
    replaced = tasks.filter(~Q(pk__in=seen) | Q(batch__reward_cents=0)).exclude(batch=None)
    for batch_id, count in Counter(replaced.values_list("batch", flat=True)).items():
        make_room(batch_id, count)
    take_off_offer(tasks.filter(pk__in=seen), withdrawn=True)
    take_from_batches(unseen := tasks.exclude(pk__in=seen))
    unseen.delete()
