"""A worker's way through a batch, from consent to the last page."""

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from collection.assignments import lock_worker
from collection.channels import CHANNELS
from collection.channels.base import Arrival
from collection.claims import Refusal, claim, current_hold, refusal_in
from collection.identity import worker_with_id
from collection.models import Assignment, Batch, Visit, Wording, Worker
from collection.offering import more_to_come


def find_visit(batch: Batch, worker: Worker | None, arrival: Arrival) -> Visit | None:
    if worker is None:
        return None
    return batch.visits.filter(worker=worker, platform_id=arrival.visit_id, hit=arrival.hit).first()


def has_consented_before(batch: Batch, worker: Worker | None) -> bool:
    """Spares someone who does many HITs the same page each time. A forger's consent doesn't count."""
    confirmed = [Visit.State.SUBMITTED, Visit.State.APPROVED]
    return (
        worker is not None
        and batch.visits.filter(worker=worker, state__in=confirmed, tasks_done__gt=0).exists()
    )


def enrol(batch: Batch, arrival: Arrival, *, consented: bool = True) -> Worker:
    worker = worker_with_id(batch.study, arrival.worker_id)
    if consented and worker.consent_id is None:
        worker.consent, worker.consented_at = batch.study.wording(Wording.Kind.CONSENT), timezone.now()
        worker.save(update_fields=["consent", "consented_at"])
    return worker


def record_failed_check(batch: Batch, arrival: Arrival) -> Worker:
    worker = enrol(batch, arrival)
    Worker.objects.filter(pk=worker.pk).update(failed_checks=F("failed_checks") + 1)
    worker.refresh_from_db()
    return worker


@transaction.atomic
def start_visit(batch: Batch, arrival: Arrival, *, consented: bool = True) -> Visit:
    worker = enrol(batch, arrival, consented=consented)
    state = Visit.State.WORKING if arrival.verified else Visit.State.UNVERIFIED
    visit, _ = batch.visits.get_or_create(
        worker=worker,
        platform_id=arrival.visit_id,
        hit=arrival.hit,
        defaults={"state": state, "submit_to": arrival.submit_to},
    )
    return visit


def is_paid_without_work(batch: Batch, refusal: Refusal | None) -> bool:
    """Whether someone who gets this refusal was recruited for nothing, and is owed all the same."""
    not_their_doing = refusal in {Refusal.CLOSED, Refusal.NOT_READY, Refusal.ALL_HELD, Refusal.NONE_LEFT}
    return not_their_doing and CHANNELS[batch.channel].pays_without_work


def may_finish(visit: Visit) -> bool:
    if not visit.batch.ends_visits:
        return False
    if visit.has_met_quota:
        return True
    if current_hold(visit):
        return False
    refusal = refusal_in(visit)
    earned = visit.tasks_done and (refusal or not visit.batch.tasks_per_visit)
    return bool(earned) or is_paid_without_work(visit.batch, refusal)


def advance(visit: Visit, *, also_returned: bool = False) -> Assignment | None:
    """Returns the next task. With none to give or to wait for, a visit that has a last page ends."""
    assignment = claim(visit, also_returned=also_returned)
    # On a platform, waiting would be unpaid time against its clock.
    if assignment is None and (
        visit.has_met_quota or visit.batch.on_platform or not more_to_come(visit.batch)
    ):
        finish(visit)
    return assignment


@transaction.atomic
def finish(visit: Visit) -> None:
    lock_worker(visit.worker_id)
    visit.refresh_from_db(fields=["tasks_done", "finished_at", "state"])
    if not visit.finished_at and may_finish(visit):
        visit.finished_at = timezone.now()
        visit.save(update_fields=["finished_at"])
