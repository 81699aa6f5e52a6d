"""What is known of each of some workers' latest tasks, read in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from django.db.models import F, Window
from django.db.models.functions import RowNumber

from collection.db.open_tasks import conversation_of
from collection.models import Assignment, Inference, Response
from collection.stages import STAGES
from quality.models import KEEPS_DRAFT, Flag

LATEST_TASKS = 200
SHARED = "shared"  # A near-duplicate of another worker's text.


@dataclass
class Done:
    """One submitted task."""

    pk: int
    stage: int
    seconds: int | None  # The time is None if a loaded file didn't give it.
    relatedness: float | None
    follows: float | None
    passed_check: bool | None
    flags: set[str] = field(default_factory=set)
    replies: list[str] = field(default_factory=list)
    inferences: list[str] = field(default_factory=list)
    choices: list[tuple[str, list[str]]] = field(default_factory=list)  # The worker's answer, and others'.
    conversation: int | None = None


def histories(worker_ids: Collection[int]) -> dict[int, list[Done]]:
    """Each worker's tasks, oldest first."""
    work = Assignment.objects.filter(worker__in=worker_ids, submitted_at__isnull=False)
    latest = work.annotate(age=Window(RowNumber(), partition_by=F("worker"), order_by="-pk"))
    rows = latest.filter(age__lte=LATEST_TASKS).values_list(
        "pk", "worker", "task__stage", "seconds", "visit__batch__imported",
        "score__relatedness", "score__follows", "passed_check", "planted__retired",
        conversation_of("task__dialogue"),
    )  # fmt: skip
    found, tasks = defaultdict(list), {}
    for pk, worker, stage, seconds, imported, relatedness, follows, passed, retired, about in sorted(rows):
        timed = None if imported and not seconds else seconds
        tasks[pk] = Done(
            pk, stage, timed, relatedness, follows, None if retired else passed, conversation=about
        )
        found[worker].append(tasks[pk])
    add_texts_and_flags(tasks)
    add_choices(tasks)
    return found


def add_texts_and_flags(tasks: dict[int, Done]) -> None:
    replies = Response.objects.filter(assignment__in=tasks).exclude(text="")
    for pk, text in replies.values_list("assignment", "text"):
        tasks[pk].replies.append(text)
    # What a model's draft says is not the worker's writing, and tells nothing of their habits.
    inferences = Inference.objects.filter(assignment__in=tasks)
    for pk, text in inferences.exclude(draft_use__in=KEEPS_DRAFT).values_list("assignment", "text"):
        tasks[pk].inferences.append(text)
    flags = Flag.objects.filter(assignment__in=tasks).exclude(state=Flag.State.DISMISSED)
    flags = flags.exclude(inference__draft_use__in=KEEPS_DRAFT)
    rows = flags.values_list("assignment", "kind", "assignment__worker", "quoted_worker")
    for pk, kind, author, quoted in rows:
        tasks[pk].flags.add(SHARED if kind == Flag.Kind.DUPLICATE and quoted != author else kind)


def add_choices(tasks: dict[int, Done]) -> None:
    for number in {task.stage for task in tasks.values()}:
        by_item = defaultdict(list)
        work = [pk for pk, task in tasks.items() if task.stage == number]
        for choice in STAGES[number].choices_beside(work):
            by_item[choice.item].append(choice)
        for choices in by_item.values():
            for own in (each for each in choices if each.assignment in tasks):
                others = [each.answer for each in choices if each is not own]
                tasks[own.assignment].choices.append((own.answer, others))
