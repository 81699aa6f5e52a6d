"""Putting a whole study away, or deleting it."""

import shutil
from functools import partial

from django.contrib.auth.models import User
from django.db import transaction

from collection.db.locks import lock_all_workers, lock_study
from collection.lib.errors import ReflectError
from collection.lib.money import format_money
from collection.models import Batch, Notice, Payment, Study
from collection.pay.owed import owed_cents
from collection.studies import audit
from evaluation.generation.finetuning import models_of


@transaction.atomic
def archive_study(study: Study, *, archived: bool = True, actor: User | None = None) -> None:
    """An archived study keeps all that it has. It leaves the lists, and can't be launched."""
    if lock_study(study.pk).archived == archived:
        return
    if archived and study.batches.exclude(status=Batch.Status.CLOSED).exists():
        raise ReflectError(f"{study.name} has a batch that is still running. Close it first.")
    study.archived = archived
    study.save(update_fields=["archived"])
    audit.record(study, study, "Archived" if archived else "Brought back", actor=actor)


@transaction.atomic
def delete_study(study: Study, *, typed_name: str) -> None:
    """Deletes everything that the study holds. It can't be undone, so the person types its name."""
    if typed_name.strip() != study.name:
        raise ReflectError(f"Nothing was deleted. To confirm, type the study's name: {study.name}")
    lock_all_workers(study.pk)
    if obstacle := obstacle_to_deleting(study):
        raise ReflectError(f"Nothing was deleted. {obstacle}")
    # These rows protect their visits from every other deletion.
    for model in (Payment, Notice):
        model.objects.filter(visit__batch__study=study).delete()
    transaction.on_commit(partial(shutil.rmtree, models_of(study), ignore_errors=True))
    study.delete()


def obstacle_to_deleting(study: Study) -> str:
    if live := study.batches.exclude(channel="link").exclude(due_at=None).first():
        return f"{live} is still live. Close it, and let its work be decided and paid."
    if Payment.objects.filter(visit__batch__study=study, state=Payment.State.UNKNOWN).exists():
        return "A payment's outcome is unknown. Settle it under Payments first."
    owed = owed_cents(study)
    if owed and not study.simulated:
        return f"Its workers are owed {format_money(owed, study.currency)}. Pay them, and record that first."
    return ""
