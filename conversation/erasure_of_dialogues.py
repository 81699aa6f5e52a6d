"""Erasing the dialogues that a speaker's talks became, with all that was written about them.

A dialogue's row stays, since paid tasks point at it. The answers on it go: they retell it, and are of no use
without it. Nobody loses pay by that.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

from django.db.models import Q, QuerySet

from collection.batches.removal import withdraw_dialogues
from collection.db.locks import lock
from collection.lib.redaction import ERASED
from collection.models import Assignment, Dialogue, Inference, ModelDraft, Response, Study, Task, Worker
from collection.models.stages import stages_with
from collection.places import take_off_offer
from collection.work.assignments import move, pay_for_withdrawn_task
from evaluation.models import Forecast, Item, Output
from evaluation.ratings.withdrawals import withdraw_contexts

Status = Assignment.Status


def dialogues_spoken_by(worker: Worker) -> QuerySet[Dialogue]:
    """Finds every row with the text of one of the worker's talks, its cuts and later versions too."""
    return worker.study.dialogues.filter(spoken_in__in=worker.assignments.values("task"))


def tasks_showing(dialogues: QuerySet[Dialogue]) -> QuerySet[Task]:
    """Finds the tasks on these dialogues, but for the talks that took only their topic from one."""
    return Task.objects.filter(dialogue__in=dialogues, stage__in=stages_with(is_live=False))


def work_on(dialogues: QuerySet[Dialogue]) -> QuerySet[Assignment]:
    return Assignment.objects.filter(task__in=tasks_showing(dialogues))


def at_work_on(dialogues: QuerySet[Dialogue]) -> QuerySet[Assignment, Any]:
    return work_on(dialogues).values("worker")


def written_about(dialogues: QuerySet[Dialogue]) -> Iterator[str]:
    yield from Inference.objects.filter(dialogue__in=dialogues).values_list("text", flat=True)
    for texts in Response.objects.filter(assignment__in=work_on(dialogues)).values_list(
        "text", "replacement"
    ):
        yield from texts


def blank_dialogues(study: Study, dialogues: QuerySet[Dialogue]) -> None:
    """Call it with the study locked, and everyone who has worked on these dialogues."""
    tasks = tasks_showing(dialogues)
    lock(tasks=tasks.values_list("pk"))
    items = Item.objects.filter(dialogue__in=dialogues)
    withdraw_contexts(Task.objects.filter(pk__in=items.values("task")), Item.State.ERASED)
    items.delete()
    withdraw_work(work_on(dialogues))
    withdraw_dialogues(study, dialogues, actor=None)
    take_off_offer(tasks, withdrawn=True)
    Response.objects.filter(assignment__in=work_on(dialogues)).delete()
    for model in (Inference, Output, ModelDraft, Forecast):
        model._base_manager.filter(dialogue__in=dialogues).delete()
    for pk, name, turns in dialogues.values_list("pk", "public_id", "turns"):
        Dialogue.objects.filter(pk=pk).update(
            left_out=True,
            turns=[ERASED] * len(turns),
            context="",
            metadata={},
            awaits_selection=False,
            # A hash of the text would confirm a guess at it.
            fingerprint=hashlib.sha256(f"{ERASED} {name}".encode()).hexdigest(),
        )


def withdraw_work(work: QuerySet[Assignment]) -> None:
    """Pays whoever holds one of these tasks, and marks the answers that are about to go as only paid."""
    for hold in work.filter(Q(status=Status.HELD) | Q(keeps_pay=True)):
        pay_for_withdrawn_task(hold)
    written = work.filter(task__stage__in=stages_with(has_cohort=True)).exclude(submitted_at=None)
    # Stage 2 goes first, since its tasks show Stage 1's work.
    for each in written.exclude(status=Status.WITHDRAWN).order_by("-task__stage", "pk"):
        move(each, Status.WITHDRAWN)
    work.update(draft={}, draft_times={}, comment="", answers_hash="", awaits_flags=False)
