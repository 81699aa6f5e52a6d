"""Erasing a worker who has withdrawn consent: their text, whatever quotes it, and their id."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from collection.db.locks import lock
from collection.db.process_locks import exclusive
from collection.db.steps import delete_in_steps
from collection.models import (
    Assignment,
    Feedback,
    Inference,
    Message,
    Notice,
    Payment,
    Response,
    Visit,
    Worker,
)
from collection.pay.owed import by_worker, visits_with_pay
from collection.stages import STAGES
from collection.studies.embeddings import drop_vectors
from collection.work.assignments import move
from collection.work.identity import erased_id
from collection.workers.rosters import take_off_rosters
from collection.workers.standing import decide, decision_lock, end_decision, follow_standing
from quality.models import ERASED_QUOTATION, Flag

RESPONSES_IN_A_STEP = 1_000


def erase_worker(worker: Worker, *, actor: User) -> bool:
    """Returns whether their id went too: it stays until they have been paid."""
    changes = {"blocked": True, "excluded": True, "decision_under_way": True}
    erased_at = worker.erased_at or timezone.now()
    with exclusive(decision_lock(worker), wait=True):
        with transaction.atomic():
            decide(worker, "Erased", actor, "Consent was withdrawn.", erased_at=erased_at, **changes)
        return finish_erasure(worker, actor)


def finish_erasure(worker: Worker, actor: User | None) -> bool:
    """Each step is safe to repeat. The worker can submit nothing meanwhile."""
    follow_standing(worker, actor)
    with locked(worker):
        for assignment in worker.assignments.filter(status=Assignment.Status.HELD):
            move(assignment, Assignment.Status.RETURNED)
        for stage in STAGES.values():
            stage.erase(worker)
    delete_in_steps(Response.objects.filter(assignment__worker=worker), RESPONSES_IN_A_STEP)
    with locked(worker):
        erase_own_text(worker)
        erase_quotations(worker)
        take_off_rosters(worker.platform_id)
    drop_vectors(worker.study)
    with locked(worker):
        end_decision(worker)
        if is_still_to_be_paid(worker):
            return False
        if not worker.id_erased:
            Worker.objects.filter(pk=worker.pk).update(
                platform_id=erased_id(worker.platform_id), id_erased=True, pay_to=""
            )
            worker.visits.update(on_cohort_list=True)
            take_off_allowlists(worker)
    return True


@contextmanager
def locked(worker: Worker) -> Iterator[None]:
    with transaction.atomic():
        lock(study=worker.study_id, workers=worker.pk)
        worker.refresh_from_db(fields=["platform_id", "id_erased"])
        yield


def erase_own_text(worker: Worker) -> None:
    Flag.objects.filter(assignment__worker=worker).delete()
    worker.concerns.all().delete()
    # The rows of inferences stay, because other people's responses point at them.
    Inference.objects.filter(assignment__worker=worker).update(text="")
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


def erase_quotations(worker: Worker) -> None:
    Flag.objects.filter(quoted_worker=worker).update(reason=ERASED_QUOTATION)
    quoting = Feedback.objects.filter(quoted_worker=worker)
    quoting.update(question="")
    for feedback in quoting:
        Notice.objects.filter(feedback=feedback).update(text=feedback.as_message)


def take_off_allowlists(worker: Worker) -> None:
    """A batch that is already on its platform has no more use for the id."""
    for batch in worker.study.batches.filter(allowlist__contains=worker.platform_id).exclude(platform_id=""):
        batch.allowlist, batch.filters = batch.allowlist.replace(worker.platform_id, ""), []
        batch.save(update_fields=["allowlist", "filters"])


def is_still_to_be_paid(worker: Worker) -> bool:
    undecided = [Visit.State.UNVERIFIED, Visit.State.WORKING, Visit.State.SUBMITTED]
    unsettled = Payment.objects.filter(visit__worker=worker).exclude(state__in=["done", "cancelled"])
    account = by_worker(visits_with_pay(worker.study).filter(worker=worker)).get(worker)
    return (
        bool(account and account.owed)
        or unsettled.exists()
        or worker.visits.filter(state__in=undecided).exclude(batch__channel="link").exists()
    )
