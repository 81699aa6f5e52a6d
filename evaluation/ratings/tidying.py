"""Naming, deleting and restoring rounds. A deleted round keeps its number, its work and its pay."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from collection.batches.lifecycle import close_batch
from collection.batches.progress import finished_batches
from collection.db.locks import lock
from collection.db.staging import refuse_during_load
from collection.models import Batch, Decided, PendingLoad
from collection.studies import audit
from evaluation.models import Round


def unclosed_batches(rated: Round) -> QuerySet[Batch]:
    return rated.study.batches.filter(round=rated.number).exclude(status=Batch.Status.CLOSED).order_by("pk")


def recruiting_batches(rated: Round) -> QuerySet[Batch]:
    return unclosed_batches(rated).exclude(pk__in=finished_batches(rated.study))


def change(rated: Round, **column: object) -> bool:
    """Stores the column's value, and says whether it had another."""
    vars(rated).update(column)
    return bool(Round.with_deleted.filter(pk=rated.pk).exclude(**column).update(**column))


@transaction.atomic
def name_round(rated: Round, name: str, *, actor: User | None) -> None:
    if change(rated, name=name):
        audit.record(rated.study, rated, Decided.ROUND_NAMED, actor=actor, title=rated.title)


@transaction.atomic
def delete_round(rated: Round, *, actor: User | None, reason: str) -> list[Batch]:
    """Hides the round, and closes its batches, which it returns. Work under way is still taken and paid."""
    lock(study=rated.study_id, tasks=rated.study.tasks.filter(round=rated.number).values_list("pk"))
    refuse_during_load(rated.study, PendingLoad.Kind.LABELS)
    batches = list(unclosed_batches(rated))
    for batch in batches:
        close_batch(batch, actor=actor)
    if change(rated, deleted=True):
        audit.record(rated.study, rated, Decided.ROUND_DELETED, actor=actor, reason=reason)
    return batches


@transaction.atomic
def restore_round(rated: Round, *, actor: User | None, reason: str) -> None:
    if change(rated, deleted=False):
        audit.record(rated.study, rated, Decided.RESTORED, actor=actor, reason=reason)
