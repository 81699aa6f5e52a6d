"""A worker's way through a batch, from consent to the last page."""

from django.db import transaction
from django.utils import timezone

from collection.assignments import lock_worker
from collection.channels.base import Arrival
from collection.claims import claim, current_hold
from collection.models import Assignment, Batch, Visit, Wording, Worker
from collection.offering import more_to_come


def find_worker(batch: Batch, arrival: Arrival) -> Worker | None:
    return Worker.objects.filter(study=batch.study_id, platform_id=arrival.worker_id).first()


def find_visit(batch: Batch, worker: Worker | None, arrival: Arrival) -> Visit | None:
    return batch.visits.filter(worker=worker, platform_id=arrival.visit_id).first() if worker else None


@transaction.atomic
def start_visit(batch: Batch, arrival: Arrival) -> Visit:
    """Records the arrival of someone who has consented."""
    worker, _ = Worker.objects.get_or_create(
        study=batch.study,
        platform_id=arrival.worker_id,
        defaults={"consent": batch.study.wording(Wording.Kind.CONSENT)},
    )
    visit, _ = batch.visits.get_or_create(worker=worker, platform_id=arrival.visit_id)
    return visit


def advance(visit: Visit, *, also_returned: bool = False) -> Assignment | None:
    """Returns the next task. With none to give or to wait for, a visit that has a last page ends."""
    assignment = claim(visit, also_returned=also_returned)
    if assignment is None and (visit.has_met_quota or not more_to_come(visit.batch)):
        finish(visit)
    return assignment


@transaction.atomic
def finish(visit: Visit) -> None:
    if not visit.batch.ends_visits:
        return
    lock_worker(visit.worker_id)
    visit.refresh_from_db(fields=["tasks_done", "finished_at"])
    is_working = current_hold(visit) is not None and not visit.has_met_quota
    if visit.tasks_done and not visit.finished_at and not is_working:
        visit.finished_at = timezone.now()
        visit.save(update_fields=["finished_at"])
