"""Putting a whole study away, or deleting it."""

import shutil
from typing import Any

from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from collection.batches.lifecycle import close_batch
from collection.batches.progress import finished_batches
from collection.db.kept_files import drop_files
from collection.db.locks import lock_all_workers, lock_study
from collection.db.process_locks import exclusive
from collection.db.staging import between_loads
from collection.db.steps import ROWS_PER_DELETE, delete_in_steps, in_steps
from collection.lib.errors import ReflectError
from collection.lib.money import format_money
from collection.models import (
    Assignment,
    Batch,
    Decided,
    Hit,
    Inference,
    Job,
    Notice,
    Payment,
    PendingLoad,
    Response,
    Study,
    Task,
    Visit,
)
from collection.models.custody import Custody
from collection.pay.owed import owed_cents
from collection.studies import audit
from evaluation.generation.finetuning import models_of
from evaluation.models import Call, FinalLabel, Item, Label, LabelChange, Output, Rating
from reflect_site.services.api_requests import forget_before_deletion
from reflect_site.services.erasure_log import Erasure, add_to_log
from reflect_site.services.scrubbing import request_scrub, scrub
from reflect_site.services.stand_ins import delete_unused_stand_ins
from reflect_site.services.traces import forget_admin_messages, model_folders

WIDE_ROWS_PER_DELETE = 500


@transaction.atomic
def archive_study(study: Study, *, archived: bool, actor: User | None) -> None:
    """Archives the study or brings it back. Archived, it keeps its data, but isn't listed or launched."""
    if lock_study(study.pk).archived == archived:
        return
    for batch in finished_batches(study) if archived else []:
        close_batch(batch, actor=actor)
    if archived and study.batches.exclude(status=Batch.Status.CLOSED).exists():
        raise ReflectError(f"{study.name} has a batch that is still running. Close it first.")
    if archived and (debt := debt_of(study)):
        raise ReflectError(f"{study.name} was not archived. {debt}")
    study.archived = archived
    study.save(update_fields=["archived"])
    audit.record(study, study, Decided.ARCHIVED if archived else Decided.UNARCHIVED, actor=actor)


def delete_study(study: Study) -> None:
    """Deletes everything that the study holds, for good."""
    with transaction.atomic():
        if not lock_all_workers(study.pk).being_deleted and (obstacle := obstacle_to_deleting(study)):
            raise ReflectError(f"Nothing was deleted. {obstacle}")
        begin_deletion(study)
    finish_deletion(study)
    scrub()


@transaction.atomic
def begin_deletion(study: Study) -> None:
    """Marks the study, so that nobody can take or submit a task, and the sweep can finish the deletion."""
    Study.objects.filter(pk=study.pk).update(being_deleted=True, archived=True)
    study.batches.update(status=Batch.Status.CLOSED)
    study.workers.update(erased_at=timezone.now())
    study.jobs.update(state=Job.State.CANCELLED)


def finish_deletion(study: Study, *, wait: bool = True) -> None:
    """Deletes the large tables in steps, each before those it points at. After a crash the sweep goes on."""
    with exclusive(f"delete-{study.pk}", wait=wait) as was_free:
        if not was_free:
            return
        if not study.being_unpacked:
            add_to_log([Erasure(study.key, timezone.now().isoformat())])
        drop_files(study.kept_files.all())
        for kind in PendingLoad.Kind.values:
            with between_loads(study, kind):  # A load stops at its next step, and deletes its hidden rows.
                pass
        rows: QuerySet[Any]
        for rows in (
            Payment.objects.filter(visit__batch__study=study),
            Notice.objects.filter(visit__batch__study=study),
            study.embeddings.all(),
            study.decisions.all(),
            Call.objects.filter(item__round__study=study),
            Label.objects.filter(item__round__study=study),
            LabelChange.objects.filter(item__round__study=study),
            FinalLabel.objects.filter(item__round__study=study),
            Rating.objects.filter(item__round__study=study),
            Item.objects.filter(round__study=study),
            Output.objects.filter(system__study=study),
            Response.objects.filter(assignment__task__study=study),
            Inference.objects.filter(dialogue__study=study),
            study.talks.all(),
        ):
            delete_in_steps(rows)
        for ids in in_steps(
            list(study.tasks.exclude(source=None).values_list("pk", flat=True)), ROWS_PER_DELETE
        ):
            Task.objects.filter(pk__in=ids).update(source=None)
        for rows in (
            Assignment.objects.filter(task__study=study),
            Visit.objects.filter(batch__study=study),
            Hit.objects.filter(batch__study=study),
            study.tasks.all(),
            study.dialogues.exclude(cut_of=None),
            study.dialogues.all(),
            study.workers.all(),
        ):
            delete_in_steps(rows, WIDE_ROWS_PER_DELETE)
        for folder in [*model_folders(study), models_of(study)]:
            shutil.rmtree(folder, ignore_errors=True)
        forget_admin_messages()
        forget_before_deletion(study)
        with transaction.atomic():
            Study.objects.filter(pk=study.pk).delete()
            forget_edits_of_deleted_rows()
            request_scrub()
        delete_unused_stand_ins()


def forget_edits_of_deleted_rows() -> None:
    """Clears the admin's log, which names what was edited. Accounts belong to no study, so theirs stay."""
    edited = ContentType.objects.filter(pk__in=LogEntry.objects.values("content_type"))
    for kind in edited.exclude(app_label="auth"):
        stored = kind.get_all_objects_for_this_type().values_list(Cast("pk", TextField()))
        LogEntry.objects.filter(content_type=kind).exclude(object_id__in=stored).delete()


def obstacle_to_deleting(study: Study) -> str:
    return business_on_platforms(study) or debt_of(study)


def business_on_platforms(study: Study) -> str:
    if live := study.batches.filter(platform_state__due_at__isnull=False).first():
        return f"{live} is still live. Close it, and let its work be decided and paid."
    ledger = Payment.objects.filter(visit__batch__study=study, visit__batch__custody=Custody.HERE)
    if ledger.filter(state=Payment.State.UNKNOWN).exists():
        return "A payment's outcome is unknown. Settle it under Payments first."
    return ""


def debt_of(study: Study) -> str:
    owed = owed_cents(study)
    if owed and not study.simulated:
        return f"Its workers are owed {format_money(owed, study.currency)}. Pay them, and record that first."
    return ""
