"""Decisions on pay. Each writes a row; a job tells the platform later."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from collection.channels import CHANNELS, PLATFORMS
from collection.channels.base import Platform
from collection.channels.reconciling import new_reward
from collection.lib.errors import ReflectError
from collection.models import Assignment, Batch, Notice, Payment, Visit
from collection.pay.budget import require_within_budget
from collection.studies import audit
from collection.studies.catalog import lock_study
from collection.wakeups import wake
from collection.work.assignments import lock_worker
from collection.workers.exclusion import leave_out

State = Payment.State
ON_ITS_WAY = [State.DUE, State.SENDING]


def platform_of(visit: Visit) -> Platform:
    if not visit.batch.on_platform:
        raise ReflectError("This visit came through a link, so there is no platform to tell.")
    return PLATFORMS[visit.batch.channel]


def lock_visit(visit: Visit) -> None:
    lock_worker(visit.worker_id)
    visit.refresh_from_db()


def conclude(visit: Visit, action: str, actor: User | None, reason: str = "") -> None:
    Visit.objects.filter(pk=visit.pk).update(attention="")
    audit.record(visit.batch.study, visit, action, actor=actor, reason=reason)
    wake(visit.batch)


def is_decided(visit: Visit) -> bool:
    approving = visit.payments.filter(kind=Payment.Kind.REWARD, state__in=[*ON_ITS_WAY, State.DONE])
    return (
        approving.exists() or visit.notices.filter(kind=Notice.Kind.REJECTION, state__in=ON_ITS_WAY).exists()
    )


@transaction.atomic
def approve(visit: Visit, *, actor: User | None, reason: str = "") -> None:
    platform = platform_of(visit)
    lock_visit(visit)
    reverses = visit.state == Visit.State.REJECTED and platform.reverses_rejections
    if is_decided(visit) or not (visit.state == Visit.State.SUBMITTED or reverses):
        raise ReflectError("Only submitted work that awaits a decision can be approved.")
    if reverses:  # Its money may have gone to the worker who replaced it.
        require_within_budget(lock_study(visit.batch.study_id), visit.batch.unit_cost_cents)
        visit.batch.refresh_from_db()
        visit.batch.committed_cents += visit.batch.unit_cost_cents
        visit.batch.save(update_fields=["committed_cents"])
    Payment.objects.filter(pk=new_reward(visit).pk).update(state=State.DUE, actor=actor, error="")
    conclude(visit, "Approved", actor, reason)


def approve_when_due(batch: Batch) -> None:
    cutoff = timezone.now() - timedelta(hours=batch.approve_after_hours)
    due = batch.visits.filter(state=Visit.State.SUBMITTED, attention="", submitted_at__lte=cutoff)
    due = due.exclude(payments__kind=Payment.Kind.REWARD).exclude(notices__kind=Notice.Kind.REJECTION)
    due = due.exclude(assignments__has_open_flags=True)
    if not batch.study.model_error:  # Workers don't wait for a model that is broken.
        due = due.exclude(assignments__awaits_flags=True)
    for visit in due.exclude(notices__kind=Notice.Kind.RETURN_REQUEST):
        with transaction.atomic():
            lock_worker(visit.worker_id)
            if due.filter(pk=visit.pk).exists():
                new_reward(visit)
                audit.record(batch.study, visit, "Approved", actor=None, reason="Its delay had passed.")


@transaction.atomic
def reject(visit: Visit, *, actor: User, feedback: str, category: str = "", also_leave_out: bool) -> None:
    platform_of(visit).check_text(visit, Notice.Kind.REJECTION, feedback, category)
    lock_visit(visit)
    if is_decided(visit) or visit.state != Visit.State.SUBMITTED:
        raise ReflectError("Only submitted work that awaits a decision can be rejected.")
    visit.notices.create(kind=Notice.Kind.REJECTION, text=feedback, category=category, actor=actor)
    if also_leave_out and visit.assignments.filter(status=Assignment.Status.COUNTED):
        leave_out_visit(visit, actor=actor, reason=feedback)
    conclude(visit, "Rejected", actor, feedback)


@transaction.atomic
def leave_out_visit(visit: Visit, *, actor: User, reason: str) -> None:
    counted = visit.assignments.filter(status=Assignment.Status.COUNTED)
    if not counted:
        raise ReflectError("None of this visit's work counts, so there is nothing to leave out.")
    for assignment in counted:
        leave_out(assignment, actor=actor, reason=reason)
    Visit.objects.filter(pk=visit.pk).exclude(state=Visit.State.SUBMITTED).update(attention="")


@transaction.atomic
def request_return(visit: Visit, *, actor: User, reason: str) -> None:
    platform_of(visit).check_text(visit, Notice.Kind.RETURN_REQUEST, reason)
    lock_visit(visit)
    if is_decided(visit) or visit.state not in {Visit.State.WORKING, Visit.State.SUBMITTED}:
        raise ReflectError("Only an undecided submission can be returned.")
    visit.notices.create(kind=Notice.Kind.RETURN_REQUEST, text=reason, actor=actor)
    conclude(visit, "Asked for a return", actor, reason)
    reminder = "A return was requested. If it is ignored, the platform pays in the end."
    Visit.objects.filter(pk=visit.pk).update(attention=reminder)


@transaction.atomic
def send_message(visit: Visit, *, actor: User, text: str) -> None:
    platform_of(visit).check_text(visit, Notice.Kind.MESSAGE, text)
    require_verified(visit)
    visit.notices.create(kind=Notice.Kind.MESSAGE, text=text, actor=actor)
    wake(visit.batch)


def require_verified(visit: Visit) -> None:
    if not visit.is_verified:
        raise ReflectError("The platform has not confirmed who this is.")


@transaction.atomic
def grant_bonus(visit: Visit, cents: int, *, actor: User | None, reason: str, token: str) -> None:
    """Grants a bonus once for each token, so that a form posted twice pays once."""
    batch = visit.batch
    audit.require_reason(reason)
    require_verified(visit)
    if cents <= 0:
        raise ReflectError("A bonus must be more than zero.")
    if batch.on_platform:
        platform_of(visit).check_text(visit, Payment.Kind.BONUS, reason)
    lock_visit(visit)
    study = lock_study(batch.study_id)
    if Payment.objects.filter(token=token).exists():
        return
    fee_cents = CHANNELS[batch.channel].bonus_fee(batch, cents)
    require_within_budget(study, cents + fee_cents)
    payment = visit.payments.create(
        kind=Payment.Kind.BONUS,
        cents=cents,
        fee_cents=fee_cents,
        currency=batch.currency,
        reason=reason,
        token=token,
        actor=actor,
    )
    if visit.state in {Visit.State.REJECTED, Visit.State.ABANDONED}:
        Visit.objects.filter(pk=visit.pk).update(attention="")
    audit.record(study, visit, f"Granted: {payment}", actor=actor, reason=reason)
    wake(batch)


@transaction.atomic
def resolve_payment(payment: Payment, new_state: str, *, actor: User) -> None:
    """A person's word on a payment: that it was paid, is to be sent again, or is called off."""
    study = lock_study(payment.visit.batch.study_id)
    payment.refresh_from_db()
    allowed = [*Payment.IN_DOUBT, State.DUE] if new_state == State.CANCELLED else Payment.IN_DOUBT
    if payment.kind == Payment.Kind.BONUS and payment.state == State.REFUSED and new_state != State.CANCELLED:
        require_within_budget(study, payment.cents + payment.fee_cents)
    row = Payment.objects.filter(pk=payment.pk, state__in=allowed)
    if not row.update(state=new_state, error=""):
        raise ReflectError(f"{payment} is {payment.get_state_display().lower()}, so it stays as it is.")
    audit.record(study, payment.visit, f"{payment} set to {new_state}", actor=actor)
    wake(payment.visit.batch)
