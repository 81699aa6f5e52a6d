"""A worker's way through a batch, from consent to the last page."""

from django.db import transaction
from django.utils import timezone

from collection.db.locks import lock_worker
from collection.db.prepared import first, save
from collection.db.queries import latest_wording, visits_under
from collection.models import Assignment, Batch, Visit, Wording, Worker
from collection.stages.forms import TaskForm
from collection.work.assignments import give_up, has_lost_its_pay, lock_assignment, lock_progress, submit
from collection.work.claims import claim, current_hold, take_place
from collection.work.drafts import save_draft
from collection.work.feedback import mark_feedback_seen
from collection.work.identity import Arrival, worker_with_id
from collection.work.late_work import take_up_again
from collection.work.lobbies import LOBBIES
from collection.work.questionnaire import awaits_questionnaire
from collection.work.refusals import Refusal, refusal_in


def find_visit(batch: Batch, worker: Worker | None, arrival: Arrival) -> Visit | None:
    if worker is None:
        return None
    hit_id = arrival.hit.pk if arrival.hit else None
    visits = visits_under(batch.pk, worker.pk, arrival.visit_id)
    visit = first([each for each in visits if each.hit_id == hit_id])
    if visit:
        visit.batch, visit.worker = batch, worker
    return visit


def has_consented_before(batch: Batch, worker: Worker | None) -> bool:
    """Whether the worker consented in a confirmed visit, so needn't in each HIT. A forger's doesn't count."""
    confirmed = batch.visits.filter(state__in=[Visit.State.SUBMITTED, Visit.State.APPROVED])
    return worker is not None and confirmed.filter(worker=worker, tasks_done__gt=0).exists()


def enrol(batch: Batch, arrival: Arrival, *, consented: bool = True) -> Worker:
    """Finds or stores the worker, notes their consent, and returns them locked."""
    worker = lock_worker(worker_with_id(batch.study, arrival.worker_id).pk)
    if consented and worker.consent_id is None:
        [worker.consent] = latest_wording(batch.study_id, Wording.Kind.CONSENT)
        worker.consented_at = timezone.now()
        save(worker, ("consent", "consented_at"))
    return worker


@transaction.atomic
def record_failed_check(batch: Batch, arrival: Arrival, attempt_hash: str) -> Worker:
    worker = enrol(batch, arrival)
    if attempt_hash != worker.last_failed_check:
        worker.failed_checks, worker.last_failed_check = worker.failed_checks + 1, attempt_hash
        worker.save(update_fields=["failed_checks", "last_failed_check"])
    return worker


@transaction.atomic
def start_visit(
    batch: Batch, arrival: Arrival, network: str = "", *, consented: bool = True, pay_to: str = ""
) -> Visit:
    worker = enrol(batch, arrival, consented=consented)
    if pay_to:
        set_pay_to(worker, pay_to)
    return find_visit(batch, worker, arrival) or new_visit(batch, worker, arrival, network)


def set_pay_to(worker: Worker, pay_to: str) -> None:
    """Stores how to pay a worker. The pay sheet shows the first details beside any that replaced them.

    Anyone can put another's id in a link, so only a guest, whom no such link names, may change them.
    """
    with transaction.atomic():
        worker = lock_worker(worker.pk)
        if worker.id_erased or (worker.pay_to and not worker.is_guest):
            return
        first_given = worker.earlier_pay_to or worker.pay_to
        worker.pay_to, worker.earlier_pay_to = pay_to, "" if first_given == pay_to else first_given
        worker.save(update_fields=["pay_to", "earlier_pay_to"])


def new_visit(batch: Batch, worker: Worker, arrival: Arrival, network: str) -> Visit:
    visit = Visit(
        batch=batch,
        worker=worker,
        platform_id=arrival.visit_id,
        hit=arrival.hit,
        state=Visit.State.WORKING if arrival.verified else Visit.State.UNVERIFIED,
        submit_to=arrival.submit_to,
        network=network,
        awaits_end=batch.channel_traits.returning_withdraws,
    )
    save(visit)
    return visit


def is_paid_without_work(batch: Batch, refusal: Refusal | None, worker: Worker | None) -> bool:
    """Whether someone who gets this refusal was recruited for nothing, and is owed all the same."""
    # Where one person may come several times, empty visits could otherwise be repeated for pay.
    may_repeat = refusal and batch.terms.visits_per_person > 1
    if may_repeat and batch.visits.filter(worker=worker).exclude(finished_at=None):
        return False
    not_their_doing = refusal in {
        Refusal.CLOSED,
        Refusal.NOT_READY,
        Refusal.ALL_HELD,
        Refusal.NONE_LEFT,
        Refusal.NOT_LISTED,
        Refusal.STARTING,
        Refusal.PAUSED,  # Only a model's failure keeps out someone whom a platform has recruited.
    }
    return not_their_doing and batch.channel_traits.pays_without_work


def live_page_of(visit: Visit) -> str:
    lobby = LOBBIES.get(visit.batch.stage)
    return lobby.page_for(visit) if lobby and not visit.worker.erased_at else ""


def may_finish(visit: Visit) -> bool:
    if not visit.batch.ends_visits or live_page_of(visit):
        return False
    if visit.has_met_quota:
        return True
    if current_hold(visit):
        return False
    # On a platform, a visit that ends short goes to a researcher. Nobody sees one on a panel's link.
    refusal = refusal_in(visit, also_returned=not visit.batch.channel_traits.pays_visits)
    is_over = refusal and not is_worth_waiting(visit.batch, refusal)
    is_done = is_over or not visit.batch.terms.tasks_per_visit
    return bool(visit.tasks_done and is_done) or is_paid_without_work(visit.batch, refusal, visit.worker)


def is_worth_waiting(batch: Batch, refusal: Refusal | None) -> bool:
    """Whether more of a visit's tasks can come. On a platform, waiting is unpaid time against its clock."""
    may_end = bool(refusal and refusal.may_pass) and refusal != Refusal.ALL_HELD
    return refusal == Refusal.ALREADY_TALKING or (may_end and not batch.channel_traits.recruits)


def hand_in(assignment: Assignment, form: TaskForm, *, go_on: bool) -> Assignment | None:
    """Submits the work and, for a worker who goes on, returns their next task."""
    visit = assignment.visit
    with transaction.atomic():
        lock_assignment(assignment)
        was_late = assignment.status == Assignment.Status.EXPIRED
        if submit(assignment, form):
            if was_late and visit.has_met_quota and (other := current_hold(visit)):
                give_up(other)
            mark_feedback_seen(assignment)
            if go_on and (next_hold := take_place(visit)):
                return next_hold
        else:
            save_draft(assignment, form)
    if form.is_stored:
        return advance(visit) if go_on else None
    # Finding money takes the study's lock, which comes before the worker's.
    if has_lost_its_pay(assignment):
        take_up_again(assignment)
        if not has_lost_its_pay(assignment):
            return hand_in(assignment, form, go_on=go_on)
    return None


def advance(visit: Visit, *, also_returned: bool = False) -> Assignment | None:
    """Returns the next task. With none to give or to wait for, a visit that has a last page ends."""
    if awaits_questionnaire(visit) and not refusal_in(visit, also_returned=also_returned):
        return None
    if lobby := LOBBIES.get(visit.batch.stage):
        lobby.enter(visit)
    elif assignment := claim(visit, also_returned=also_returned):
        return assignment
    if not visit.batch.ends_visits:
        return None
    if visit.has_met_quota or not is_worth_waiting(visit.batch, refusal_in(visit)):
        finish(visit)
    return None


@transaction.atomic
def finish(visit: Visit) -> None:
    lock_progress(visit)
    if not visit.finished_at and may_finish(visit):
        visit.finished_at = timezone.now()
        visit.save(update_fields=["finished_at"])
