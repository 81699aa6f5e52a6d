"""Brings a visit, its work and the ledger in line with what the platform reports."""

from collections import Counter

from django.db import transaction
from django.utils import timezone

from collection.db.locks import lock, lock_study
from collection.models import Assignment, Batch, Hit, Payment, Visit, Worker
from collection.pay.decisions import new_reward
from collection.pay.questionnaire import pay_for_questionnaire
from collection.stages import STAGES
from collection.work.assignments import count_or_keep_as_surplus, move
from collection.work.identity import spellings, worker_with_id
from collection.workers.exclusion import MAY_COUNT, leave_out

State, Status = Visit.State, Assignment.Status
AWAITS_PAY_OR_PAID = {State.SUBMITTED, State.APPROVED}


@transaction.atomic
def record_submission(
    batch: Batch, worker_id: str, visit_id: str, state: str, hit: Hit | None = None
) -> None:
    lock_study(batch.study_id)
    theirs = batch.visits.filter(worker__platform_id__in=spellings(worker_id))
    visit = theirs.filter(platform_id=visit_id, hit=hit).first()
    if visit is None:
        if state not in AWAITS_PAY_OR_PAID and not (hit and state == State.REJECTED):
            return
        # Submitted on the platform without ever starting here. Its pay still needs a decision.
        worker = worker_with_id(batch.study, worker_id)
        visit = batch.visits.create(worker=worker, platform_id=visit_id, hit=hit, state=State.UNVERIFIED)
    record_state(visit, state)


@transaction.atomic
def record_state(visit: Visit, state: str) -> None:
    [worker] = lock(study=visit.batch.study_id, workers=visit.worker_id).workers
    visit.refresh_from_db()
    if visit.state == state:
        return
    visit.state = state
    visit.save(update_fields=["state"])  # Each decision below reads the visit again.
    for assignment in visit.assignments.filter(status__in=[Status.PENDING, Status.VOID]):
        if not visit.batch.traits.has_cohort or rejoins_cohort(worker, visit.batch.stage):
            count_or_keep_as_surplus(assignment)
        else:
            move(assignment, Status.SURPLUS)
    if state == State.RETURNED:
        for assignment in visit.assignments.filter(status__in=MAY_COUNT).order_by("task"):
            leave_out(assignment, actor=None, reason="The participant returned the submission.")
        visit.assignments.exclude(draft={}).update(draft={})
    if visit.awaits_end and state != State.WORKING:
        visit.awaits_end = False
        for assignment in visit.assignments.filter(status=Status.COUNTED).order_by("task"):
            STAGES[visit.batch.stage].count_changed(assignment)
    if state != State.WORKING:
        release_hold(visit)
        visit.attention_code = reason_for_attention(visit)
    if state in AWAITS_PAY_OR_PAID:
        visit.submitted_at = visit.submitted_at or timezone.now()
    visit.save()
    if state == State.APPROVED:  # Also when it was approved on the platform's own site, or by its deadline.
        reward = new_reward(visit)
        Payment.objects.filter(pk=reward.pk).update(state=Payment.State.DONE, error="")
        pay_for_questionnaire(visit)
    elif state in Visit.ENDED_UNPAID:
        visit.payments.filter(kind=Payment.Kind.REWARD).update(state=Payment.State.CANCELLED)


@transaction.atomic
def mark_unconfirmed(visit: Visit) -> None:
    """Voids a visit that the platform doesn't know: its ids were forged, or its hand-back never came."""
    [worker] = lock(study=visit.batch.study_id, workers=visit.worker_id).workers
    visit.refresh_from_db()
    if visit.state != State.UNVERIFIED:
        return
    release_hold(visit)
    for assignment in visit.assignments.filter(status=Status.PENDING):
        move(assignment, Status.VOID)
    visit.state = State.UNCONFIRMED
    visit.save()
    # A forger must not fix the cohort of the person whose id they used.
    if not worker.assignments.exclude(visit__state=State.UNCONFIRMED).exists():
        Worker.objects.filter(pk=worker.pk).update(cohort=None)


def rejoins_cohort(worker: Worker, stage: int) -> bool:
    """Gives back the cohort that an unconfirmed visit gave up, unless the worker has joined the other."""
    worker.cohort = worker.cohort or stage
    worker.save(update_fields=["cohort"])
    return worker.cohort == stage


def release_hold(visit: Visit) -> None:
    for assignment in visit.assignments.filter(status=Status.HELD):
        move(assignment, Status.EXPIRED)


def reason_for_attention(visit: Visit) -> str:
    if visit.state == State.SUBMITTED:
        if visit.has_met_quota:
            return visit.attention_code
        if not visit.finished_at:
            return Visit.Attention.CUT_SHORT
        left_undone = visit.assignments.filter(submitted_at=None)
        return Visit.Attention.LEFT_UNDONE if left_undone else visit.attention_code
    if visit.state != State.APPROVED and visit.assignments.filter(status=Status.COUNTED).exists():
        return Visit.Attention.UNPAID
    return ""


@transaction.atomic
def record_bonuses(visit: Visit, shown: list[int]) -> bool:
    """Brings the ledger up to the bonuses that the platform shows. Returns whether it lacked any."""
    lock_study(visit.batch.study_id)
    bonuses = visit.payments.filter(kind=Payment.Kind.BONUS).order_by("pk")
    sent = bonuses.filter(state__in=[Payment.State.DONE, Payment.State.SENDING])
    missing = Counter(shown) - Counter(sent.values_list("cents", flat=True))
    for cents in missing.elements():
        payment = bonuses.filter(cents=cents, state__in=Payment.IN_DOUBT).first() or Payment(
            visit=visit,
            kind=Payment.Kind.BONUS,
            cents=cents,
            fee_cents=visit.batch.channel_traits.bonus_fee(visit.batch, cents),
            currency=visit.batch.currency,
            reason="The platform shows it as paid.",
        )
        payment.state, payment.error = Payment.State.DONE, ""
        payment.save()
    return bool(missing)
