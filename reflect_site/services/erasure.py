"""Erasing a worker who has withdrawn consent: their text at once, and their id once they have been paid."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from collection.db.locks import lock
from collection.db.process_locks import exclusive, require_exclusive
from collection.db.steps import delete_in_steps
from collection.models import (
    Assignment,
    Decided,
    Inference,
    Message,
    Notice,
    Payment,
    Response,
    Visit,
    Worker,
)
from collection.models.channel_traits import by_link
from collection.models.custody import Custody
from collection.pay.owed import by_worker, visits_with_pay
from collection.stages import STAGES
from collection.studies.embeddings import drop_vectors
from collection.work.assignments import move
from collection.work.identity import erased_id
from collection.workers.standing import decide, decision_lock, end_decision, follow_standing
from conversation.erasure import take_out_of_talks
from quality.models import Flag
from reflect_site.services import traces
from reflect_site.services.erasure_log import add_to_log, erasure_of
from reflect_site.services.scrubbing import request_scrub, scrub
from reflect_site.services.traces_of_talks import erase_speaker

RESPONSES_IN_A_STEP = 1_000
PAY_DETAILS = ["pay_to", "earlier_pay_to"]


def erase_worker(worker: Worker, *, actor: User | None) -> None:
    """Erases all but what paying them still needs. The sweep erases that once they have been paid."""
    erase_rows(worker, actor, at=timezone.now())
    scrub()


def erase_rows(worker: Worker, actor: User | None, *, at: datetime) -> None:
    with exclusive(decision_lock(worker), wait=True):
        with locked(worker):
            if not worker.erased_at:
                changes = {"blocked": True, "excluded": True, "decision_under_way": True}
                decide(worker, Decided.ERASED, actor, "", erased_at=at, **changes)
        if worker.decision_under_way:
            erase_text(worker, actor)
        erase_id_if_paid(worker)


def erase_text(worker: Worker, actor: User | None) -> None:
    """Erases the worker's text, in steps that are safe to repeat. They can submit nothing meanwhile."""
    add_to_log([erasure_of(worker)])
    take_out_of_talks(worker)
    follow_standing(worker, actor)
    traces.erase_quotations(worker)
    erase_traces(worker)
    erase_speaker(worker)
    with locked(worker):
        for stage in STAGES.values():
            stage.erase(worker)
    delete_in_steps(Response.objects.filter(assignment__worker=worker), RESPONSES_IN_A_STEP)
    with locked(worker):
        erase_own_text(worker)
        traces.erase_known_quotations(worker)
    drop_vectors(worker.study)
    traces.drop_downloads(worker.study)
    with locked(worker):
        end_decision(worker)
        request_scrub()


def erase_traces(worker: Worker) -> None:
    """Erases all that can be found without their text, and closes the tasks that they could still submit."""
    assert worker.erased_at
    with locked(worker):
        for assignment in worker.assignments.filter(
            status__in=[Assignment.Status.HELD, Assignment.Status.EXPIRED]
        ):
            move(assignment, Assignment.Status.RETURNED)
    traces.erase_reasons(worker)
    traces.take_worker_off_lists(worker)
    traces.drop_kept_uploads(worker.study, up_to=worker.erased_at)
    traces.delete_models_trained_on(worker, up_to=worker.erased_at)
    traces.forget_admin_messages()


@contextmanager
def locked(worker: Worker) -> Iterator[None]:
    with transaction.atomic():
        lock(study=worker.study_id, workers=worker.pk)
        worker.refresh_from_db()
        yield


def erase_own_text(worker: Worker) -> None:
    Flag.objects.filter(assignment__worker=worker).delete()
    worker.concerns.all().delete()
    # The rows of inferences stay, because other people's responses point at them.
    # A model's draft goes too, since it is all or most of an answer that was accepted or edited.
    Inference.objects.filter(assignment__worker=worker).update(text="", draft="", drafted_by="", draft_use="")
    Worker.objects.filter(pk=worker.pk).update(questionnaire=None)
    worker.questionnaire = None
    worker.assignments.update(
        draft={},
        writing={},
        answers_hash="",
        comment="",
        network="",
        awaits_flags=False,
        has_open_flags=False,
    )
    worker.visits.update(network="")
    worker.feedback.all().delete()
    Message.objects.filter(visit__worker=worker).delete()
    Notice.objects.filter(visit__worker=worker, kind=Notice.Kind.MESSAGE).delete()


def erase_id_if_paid(worker: Worker, *, known_paid: bool = False) -> None:
    """Erases the id of a worker who is owed nothing, or is `known_paid` though a backup doesn't show it."""
    require_exclusive(decision_lock(worker))

    def may_go() -> bool:
        return not worker.id_erased and (known_paid or not is_still_to_be_paid(worker))

    if not may_go():
        return
    traces.erase_mentions(worker, [worker.platform_id, *(getattr(worker, name) for name in PAY_DETAILS)])
    traces.erase_reasons(worker, unsent_too=True)
    traces.drop_kept_uploads(worker.study, up_to=timezone.now())
    traces.drop_downloads(worker.study)
    traces.forget_admin_messages()
    with locked(worker):
        if not may_go():
            return
        Worker.objects.filter(pk=worker.pk).update(
            platform_id=unused_erased_id(worker), id_erased=True, **dict.fromkeys(PAY_DETAILS, "")
        )
        worker.visits.update(on_cohort_list=True)
        worker.refresh_from_db()
        request_scrub()
    add_to_log([erasure_of(worker)])


def unused_erased_id(worker: Worker) -> str:
    """Hashes the worker's id. Of two that differ only in case, the first one's hash keeps both out."""
    hashed = erased_id(worker.platform_id.lower())
    return erased_id(worker.pseudonym) if worker.study.workers.filter(platform_id=hashed).exists() else hashed


def is_still_to_be_paid(worker: Worker) -> bool:
    undecided = [Visit.State.UNVERIFIED, Visit.State.WORKING, Visit.State.SUBMITTED]
    # A study that has moved away can be packed again, so it keeps the ids of those whom it owed.
    ours = [Custody.HERE, Custody.HANDED_OVER]
    visits = worker.visits.filter(batch__custody__in=ours)
    unsettled = Payment.objects.filter(visit__in=visits).exclude(state__in=["done", "cancelled"])
    unsent = Notice.objects.filter(visit__in=visits, state__in=["due", "sending"])
    accounts = (by_worker(visits_with_pay(worker.study, each).filter(worker=worker)) for each in ours)
    return (
        any(account.owed > 0 for each in accounts for account in each.values())
        or unsettled.exists()
        or unsent.exists()
        or visits.filter(state__in=undecided).exclude(by_link("batch")).exists()
    )
