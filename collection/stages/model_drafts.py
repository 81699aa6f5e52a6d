"""The model's answers that a Stage 1 worker starts from, and what the worker made of each."""

from difflib import SequenceMatcher

from django.db.models import QuerySet

from collection.db.locks import lock
from collection.db.prepared import first, prepared
from collection.lib.text import words
from collection.models import Assignment, Inference, ModelDraft, Task

Status = Assignment.Status
DraftUse = Inference.DraftUse
# An edit keeps at least this share of the two texts' words, in their order.
LEAST_SHARED_BY_AN_EDIT = 0.5


@prepared
def numbered_draft(dialogue_id: int, number: int) -> QuerySet[ModelDraft]:
    return ModelDraft.objects.filter(dialogue=dialogue_id, number=number)


@prepared
def unused_drafts(dialogue_id: int, task_id: int) -> QuerySet[ModelDraft]:
    in_use = Assignment.objects.filter(
        task=task_id,
        status__in=[Status.HELD, Status.PENDING, Status.COUNTED],
        model_draft_number__isnull=False,
    )
    drafts = ModelDraft.objects.filter(dialogue=dialogue_id)
    return drafts.exclude(number__in=in_use.values("model_draft_number")).order_by("number")


def next_draft(assignment: Assignment) -> ModelDraft | None:
    """Picks a draft that no other worker on the task has. A gap gets none: it may be what failed."""
    task = assignment.task
    if task.gap_number or not assignment.visit.batch.study.has_model_drafts:
        return None
    if assignment.placed_by_platform:  # Any other hold comes from a claim, which has locked the task.
        lock(tasks=Task.objects.filter(pk=task.pk))
    return first(unused_drafts(task.dialogue_id, task.pk))


def use_of(draft: str, answer: str) -> DraftUse:
    if draft.split() == answer.split():
        return DraftUse.ACCEPTED
    shared = SequenceMatcher(a=words(draft), b=words(answer), autojunk=False).ratio()
    return DraftUse.EDITED if shared >= LEAST_SHARED_BY_AN_EDIT else DraftUse.WRITTEN_ANEW
