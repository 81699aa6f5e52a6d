"""Decisions on a worker as a whole. None of them changes what the worker is owed."""

from contextlib import suppress

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from collection.lib.errors import ReflectError
from collection.models import Assignment, Decision, Inference, Notice, Payment, Response, Visit, Worker
from collection.pay.owed import accounts
from collection.stages import STAGES
from collection.studies import audit
from collection.work.assignments import lock_worker, move
from collection.work.identity import erased_id
from collection.workers.exclusion import leave_out, take_back_in

Status = Assignment.Status
WITH_THE_WORKER = "The worker's work was excluded."


def decide(worker: Worker, action: str, actor: User, reason: str = "", **changes: object) -> None:
    if lock_worker(worker.pk).erased_at and "erased_at" not in changes:
        raise ReflectError("This worker has been erased.")
    Worker.objects.filter(pk=worker.pk).update(**changes)
    worker.refresh_from_db()
    audit.record(worker.study, worker, action, actor=actor, reason=reason)


@transaction.atomic
def block(worker: Worker, *, actor: User, reason: str) -> None:
    """They get no new task, and can finish the one that they hold."""
    audit.require_reason(reason)
    decide(worker, "Blocked", actor, reason, blocked=True)


@transaction.atomic
def unblock(worker: Worker, *, actor: User) -> None:
    if worker.excluded:
        raise ReflectError("Their work is excluded, so new work would not count. Take it back in first.")
    decide(worker, "Unblocked", actor, blocked=False)


@transaction.atomic
def exclude(worker: Worker, *, actor: User, reason: str) -> None:
    audit.require_reason(reason)
    decide(worker, "Excluded", actor, reason, blocked=True, excluded=True)
    leave_out_all(worker, actor)


def leave_out_all(worker: Worker, actor: User) -> None:
    for assignment in worker.assignments.filter(status=Status.COUNTED).order_by("task"):
        leave_out(assignment, actor=actor, reason=WITH_THE_WORKER)


@transaction.atomic
def include(worker: Worker, *, actor: User) -> int:
    """Undoes an exclusion where the places are still free. Returns how many tasks stay left out."""
    decide(worker, "Exclusion undone", actor, blocked=False, excluded=False)
    left_out = worker.assignments.filter(status=Status.EXCLUDED)
    for assignment in left_out.order_by("task"):
        last: Decision | None = audit.history(assignment).first()
        if last is None or last.reason == WITH_THE_WORKER:  # Not work that was left out on its own account.
            with suppress(ReflectError):
                take_back_in(assignment, actor=actor)
    return left_out.count()


@transaction.atomic
def erase(worker: Worker, *, actor: User) -> bool:
    """For withdrawn consent. Returns whether their id went too: it stays until they have been paid."""
    erased_at = worker.erased_at or timezone.now()
    decide(
        worker, "Erased", actor, "Consent was withdrawn.", blocked=True, excluded=True, erased_at=erased_at
    )
    leave_out_all(worker, actor)
    for assignment in worker.assignments.filter(status=Status.HELD):
        move(assignment, Status.RETURNED)

    inferences = Inference.objects.filter(assignment__worker=worker)
    responses = Response.objects.filter(assignment__worker=worker)
    worker.study.embeddings.all().delete()  # Their vectors may be under any model that the study has had.
    for stage in STAGES.values():
        stage.erase(worker)
    responses.delete()
    inferences.update(text="")  # The rows stay, because other people's responses point at them.
    worker.assignments.update(draft={}, comment="", network="", awaits_flags=False, has_open_flags=False)
    worker.visits.update(network="")
    worker.feedback.all().delete()
    Notice.objects.filter(visit__worker=worker, kind=Notice.Kind.MESSAGE).delete()

    if is_still_to_be_paid(worker):
        return False
    if not worker.platform_id.startswith("erased-"):
        Worker.objects.filter(pk=worker.pk).update(platform_id=erased_id(worker.platform_id))
        worker.visits.update(on_cohort_list=True)
    return True


def is_still_to_be_paid(worker: Worker) -> bool:
    undecided = [Visit.State.UNVERIFIED, Visit.State.WORKING, Visit.State.SUBMITTED]
    unsettled = Payment.objects.filter(visit__worker=worker).exclude(state__in=["done", "cancelled"])
    account = accounts(worker.study).get(worker.platform_id)
    return (
        bool(account and account.owed)
        or unsettled.exists()
        or worker.visits.filter(state__in=undecided).exclude(batch__channel="link").exists()
    )
