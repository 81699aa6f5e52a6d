"""Launching and closing batches."""

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction

from collection import decisions
from collection.errors import ReflectError
from collection.models import Batch, Study
from collection.offering import offer_waiting_tasks, unoffered_count, waiting_tasks
from collection.stages import STAGES
from collection.studies import lock_study
from collection.text import count_of

TERMS = [
    "channel",
    "limit",
    "reward_cents",
    "currency",
    "hold_minutes",
    "tasks_per_visit",
    "id_parameter",
    "completion_code",
    "return_url",
]


@transaction.atomic
def launch(draft: Batch, *, actor: User | None = None) -> Batch:
    """Opens the unsaved batch for the tasks that no other batch offers.

    An open link batch with the same terms and no limit grows instead, so that its link stays the same.
    """
    study = lock_study(draft.study_id)
    draft.currency = study.currency
    check_terms(draft)
    available = unoffered_count(study, draft.stage)
    size = min(available, draft.limit or available)
    batch = open_twin(draft) or draft
    if size:
        batch.capacity += size
        batch.room += size
        batch.save()
        STAGES[batch.stage].prepare_tasks(study, max(0, size - waiting_tasks(study.pk, batch.stage).count()))
        offer_waiting_tasks(study.pk, batch.stage)
        decisions.record(study, batch, f"Launched for {count_of(size, 'task')}", actor=actor)
        batch.refresh_from_db()
    elif batch is draft:
        raise ReflectError(why_nothing_to_launch(study, draft))
    return batch


def check_terms(batch: Batch) -> None:
    try:
        batch.clean_fields()
    except ValidationError as error:
        problems = [
            f"{name.replace('_', ' ')}: {' '.join(texts)}" for name, texts in error.message_dict.items()
        ]
        raise ReflectError("\n  ".join(["The batch was not opened:", *problems])) from error


def open_twin(draft: Batch) -> Batch | None:
    if draft.limit or draft.channel != "link":
        return None
    terms = {name: getattr(draft, name) for name in TERMS}
    return draft.study.batches.filter(stage=draft.stage, status=Batch.Status.OPEN, **terms).first()


def why_nothing_to_launch(study: Study, draft: Batch) -> str:
    if not study.dialogues.filter(base_turn__isnull=False).exists():
        return f"No dialogue of {study.name} has a base turn. `reflect select` picks them."
    others = study.batches.filter(stage=draft.stage).exclude(status=Batch.Status.CLOSED)
    offered = f", or offered by {' and '.join(map(str, others))}" if others else ""
    advice = " To change a batch's terms, close it and launch again." if others else ""
    return f"Every {draft.get_stage_display()} task of {study.name} is done{offered}.{advice}"


@transaction.atomic
def close_batch(batch: Batch, *, actor: User | None = None) -> None:
    """Stops the batch for good. Holds can still be submitted; other tasks wait for the next batch."""
    study = lock_study(batch.study_id)
    batch.refresh_from_db()
    if batch.status == Batch.Status.CLOSED:
        return
    batch.status, batch.room = Batch.Status.CLOSED, 0
    batch.save(update_fields=["status", "room"])
    batch.tasks.update(batch=None)
    offer_waiting_tasks(study.pk, batch.stage)
    decisions.record(study, batch, "Closed", actor=actor)
