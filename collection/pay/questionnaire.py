"""Paying for the questionnaire's time, at the study's target rate.

Nobody knows how many people a batch will have. So each of its units commits the pay for one questionnaire,
and gives that back once it is done by someone who needed none. Granting the pay then never adds to what
the study has committed, and needs no look at the budget.
"""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models import Count, Q, Sum
from django.utils.translation import gettext as _

from collection.db.locks import require_lock
from collection.lib.languages import local_money, speaking
from collection.lib.money import format_money
from collection.models import Batch, Payment, Study, Visit, Worker
from collection.models.terms import Terms
from collection.studies.rubric_copies import minutes_for

TIMES_THE_USUAL = 5  # How much longer than its estimate a slow reader may take over it.
TOKEN_START = "q-"
FOR_THE_QUESTIONNAIRE = Q(token__startswith=TOKEN_START)


class QuestionnairePay(NamedTuple):
    """What a launch offers for answering the questionnaire once."""

    minutes: int = 0
    cents: int = 0

    def columns(self) -> dict[str, int]:
        return {"questionnaire_minutes": self.minutes, "questionnaire_cents": self.cents}

    def unit_bonus_cents(self, terms: Terms) -> int:
        """What it adds to each unit of a batch with these terms, beyond the unit's reward and fee."""
        return Batch(channel=terms.channel, questionnaire_cents=self.cents).unit_bonus_cents

    def rows(self, terms: Terms, units: int, currency: str) -> list[tuple[str, str]]:
        """Gives its row of a quote, if there is a questionnaire."""
        pay, most = (format_money(n, currency) for n in (self.cents, units * self.unit_bonus_cents(terms)))
        if not self.cents:
            told = "once for each worker"
        elif self.unit_bonus_cents(terms):
            told = f"for a bonus of {pay} to each new worker: at most {most}, if each does only one task"
        else:
            told = f"for {pay} of each visit's reward"
        return [("Questionnaire", f"{self.minutes} min, {told}")] if self.minutes else []


NO_QUESTIONNAIRE = QuestionnairePay()


def questionnaire_pay(study: Study, terms: Terms) -> QuestionnairePay:
    minutes = minutes_for(study.questionnaire)
    if not (minutes and terms.reward_cents):
        return QuestionnairePay(minutes)
    return QuestionnairePay(minutes, max(1, -(-minutes * study.target_hourly_cents // 60)))


def minutes_allowed(batch: Batch) -> int:
    """Returns how long a platform's own clock must run for one task, with a questionnaire before it."""
    return batch.terms.hold_minutes + TIMES_THE_USUAL * batch.questionnaire_minutes


def note_for_listing(batch: Batch) -> str:
    """Tells of the questionnaire's bonus, for a platform's listing whose reward doesn't include it."""
    if not batch.unit_bonus_cents:
        return ""
    with speaking(batch.study.language):
        amount = local_money(batch.questionnaire_cents, batch.currency)
        note = _("Your first task starts with a short questionnaire, for a bonus of %(amount)s.")
        return note % {"amount": amount}


def freed_cents(batches: Collection[Batch]) -> int:
    """Sums the questionnaire pay that finished units had committed. What was granted counts as a bonus."""
    by_id = {batch.pk: batch for batch in batches if batch.unit_bonus_cents}
    visits = Visit.objects.filter(batch__in=by_id).values_list("batch")
    approved = Count("pk", filter=Q(state=Visit.State.APPROVED))
    return sum(
        (paid_visits if by_id[pk].channel_traits.pays_visits else tasks) * by_id[pk].unit_bonus_cents
        for pk, tasks, paid_visits in visits.annotate(Sum("tasks_done"), approved=approved)
    )


def pay_for_questionnaire(visit: Visit) -> None:
    """Grants the bonus if the visit's worker has yet to get it. Call it when a unit is done, to pay from."""
    batch = visit.batch
    if not batch.unit_bonus_cents:
        return
    require_lock(worker=visit.worker_id)
    if not is_owed_bonus(visit.worker):
        return
    with speaking(batch.study.language):
        reason = _("This pays for the questionnaire. Thank you.")
    # A platform may have paid it after the backup that this study was restored from.
    is_in_doubt = batch.channel_traits.is_published and batch.platform_state.needs_reconciling
    visit.payments.create(
        kind=Payment.Kind.BONUS,
        state=Payment.State.UNKNOWN if is_in_doubt else Payment.State.DUE,
        cents=batch.questionnaire_cents,
        fee_cents=batch.unit_bonus_cents - batch.questionnaire_cents,
        currency=batch.currency,
        reason=reason,
        token=bonus_token(batch.study, visit.worker),
    )


def is_owed_bonus(worker: Worker) -> bool:
    """Whether the worker answered where a bonus pays for that, and has none."""
    if Payment.objects.filter(FOR_THE_QUESTIONNAIRE, visit__worker=worker).exists():
        return False
    answered_in = worker.visits.exclude(questionnaire_seconds=None).select_related("batch").first()
    return bool(answered_in and answered_in.batch.unit_bonus_cents)


def bonus_token(study: Study, worker: Worker) -> str:
    """One token for each worker. MTurk compares tokens across installations, so it names the study too."""
    return f"{TOKEN_START}{study.key[:10]}-{worker.pk}"
