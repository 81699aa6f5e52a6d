"""Erasing a worker who has withdrawn consent: their text, whatever quotes it, and their id."""

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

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
from collection.pay.owed import accounts
from collection.stages import STAGES
from collection.work.assignments import move
from collection.work.identity import erased_id
from collection.workers.rosters import take_off_rosters
from collection.workers.standing import decide, leave_out_all
from quality.models import ERASED_QUOTATION, Flag


@transaction.atomic
def erase_worker(worker: Worker, *, actor: User) -> bool:
    """Returns whether their id went too: it stays until they have been paid."""
    erased_at = worker.erased_at or timezone.now()
    decide(
        worker, "Erased", actor, "Consent was withdrawn.", blocked=True, excluded=True, erased_at=erased_at
    )
    leave_out_all(worker, actor)
    for assignment in worker.assignments.filter(status=Assignment.Status.HELD):
        move(assignment, Assignment.Status.RETURNED)
    erase_own_text(worker)
    erase_quotations(worker)
    take_off_rosters(worker.platform_id)
    if is_still_to_be_paid(worker):
        return False
    if not worker.id_erased:
        Worker.objects.filter(pk=worker.pk).update(
            platform_id=erased_id(worker.platform_id), id_erased=True, pay_to=""
        )
        worker.visits.update(on_cohort_list=True)
        take_off_allowlists(worker)
    return True


def erase_own_text(worker: Worker) -> None:
    worker.study.embeddings.all().delete()  # Their vectors may be under any model that the study has had.
    for stage in STAGES.values():
        stage.erase(worker)
    Flag.objects.filter(assignment__worker=worker).delete()
    worker.concerns.all().delete()
    Response.objects.filter(assignment__worker=worker).delete()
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
    account = accounts(worker.study).get(worker.platform_id)
    return (
        bool(account and account.owed)
        or unsettled.exists()
        or worker.visits.filter(state__in=undecided).exclude(batch__channel="link").exists()
    )
