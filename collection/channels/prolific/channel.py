"""Prolific: one study for each batch, whose submission is a visit of several tasks."""

import re
import secrets
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.conf import settings
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _

from collection.channels.base import (
    BadArrival,
    BatchRequest,
    HandBack,
    Incoming,
    Platform,
    Price,
    check_platform_terms,
)
from collection.channels.cohort_lists import barred_list_id
from collection.channels.errors import (
    AccountProblem,
    NotReceived,
    PlatformError,
    Refused,
    Unavailable,
    Unreadable,
)
from collection.channels.prolific import account, publishing, syncing
from collection.channels.prolific.audience import admitted_now, audience, eligible_count
from collection.channels.prolific.client import ProlificClient
from collection.channels.prolific.estimates import reading_minutes, spare_visits
from collection.channels.prolific.replies import Balance, Message, PaidBonuses, PreparedBonus, Submission
from collection.channels.prolific.rewards import fee_for
from collection.channels.replies import read
from collection.lib.errors import ReflectError
from collection.lib.money import decimal_amount, format_money
from collection.models import Batch, Notice, Payment, Visit
from collection.models.terms import ProlificTerms
from collection.pay.attempts import mark, mark_sending, paid_alike
from collection.pay.questionnaire import questionnaire_pay
from collection.work.identity import Arrival
from collection.work.staffing import people_needed

COMPLETION_URL = "https://app.prolific.com/submissions/complete?cc="
ID = re.compile("[A-Za-z0-9]{1,64}")
DEFAULT_TASKS_PER_VISIT = 5
LONGEST_VISIT_MINUTES = 600
LEAST_HOURLY_CENTS = {"USD": 800, "GBP": 600}
SHORTEST_REJECTION = 100
OLDEST_MESSAGES = timedelta(days=29)  # Prolific's limit is 30.


class ProlificChannel(Platform):
    name = "prolific"
    label = "Prolific"
    page_url = "https://app.prolific.com/researcher/workspaces/studies/{}"
    unit = "visit"
    term_groups = (*Platform.term_groups, ProlificTerms)
    credentials = "REFLECT_PROLIFIC_TOKEN"
    asks_for_returns = True
    pays_without_work = True
    reward_covers_questionnaire = True  # Prolific judges pay by a visit's reward and its whole time.
    # The API has more, but Prolific's policy accepts no others for a study without attention checks.
    rejection_categories = ("LOW_EFFORT", "NO_DATA", "FAILED_INSTRUCTIONS", "TOO_QUICKLY")
    returning_withdraws = True
    bonus_carries_reason = False
    has_messages = True

    @property
    def client(self) -> ProlificClient:
        return ProlificClient(settings.PROLIFIC_URL, settings.PROLIFIC_TOKEN)

    def arrival(self, batch: Batch, query: QueryDict) -> Arrival:
        worker_id, visit_id = query.get("PROLIFIC_PID", ""), query.get("SESSION_ID", "")
        if not (ID.fullmatch(worker_id) and ID.fullmatch(visit_id)):
            return Arrival("", preview=True)
        if batch.visits.filter(worker__platform_id=worker_id, platform_id=visit_id).exists():
            return Arrival(worker_id, visit_id)
        try:
            reply = self.client.send_once("GET", f"submissions/{visit_id}/", timeout=3)
            submission = read(Submission, reply, "The submission")
        except PlatformError as error:
            # Prolific's preview has made-up ids. If it can't say, the person works and the sync verifies.
            is_preview = isinstance(error, Refused) and syncing.is_unknown(error)
            return Arrival(worker_id, visit_id, verified=False, preview=is_preview)
        if not syncing.belongs_to(submission, batch, worker_id):
            raise BadArrival(_("Prolific doesn't know you by these ids. Open the study from Prolific."))
        if syncing.STATES.get(submission.status) != Visit.State.WORKING:
            raise BadArrival(_("Prolific says that this submission has ended."))
        return Arrival(worker_id, visit_id, vouched_for=True)

    def hand_back(self, visit: Visit) -> HandBack:
        code = visit.batch.platform_state.completion_code
        return HandBack(code=code, url=COMPLETION_URL + code)

    def decline_url(self, batch: Batch) -> str:
        return COMPLETION_URL + batch.platform_state.no_consent_code

    def admits_nobody(self, batch: Batch) -> bool:
        return bool(batch.platform_state.admit_group) and not admitted_now(batch)

    def is_configured(self) -> bool:
        return bool(settings.PROLIFIC_TOKEN)

    def balance(self) -> tuple[int, str]:
        balance = self.client.get(Balance, f"workspaces/{account.workspace_id(self.client)}/balance/")
        return int(balance.available_balance), balance.currency_code

    def price(self, request: BatchRequest, places: list[int]) -> Price:
        terms = request.terms
        check_platform_terms(terms, self.label, settings.PROLIFIC_URL)
        groups = request.by_condition(places)  # Each condition needs people of its own.
        tasks = max(map(len, groups))
        quota = min(tasks, terms.tasks_per_visit or DEFAULT_TASKS_PER_VISIT)
        visits, reading = min(terms.visits_per_person, -(-tasks // quota)), reading_minutes(request)
        reward, minutes = quota * terms.reward_cents, quota * (terms.minutes_per_task or 1) + reading
        asking = questionnaire_pay(request.study, terms)
        reward, minutes = reward + asking.cents, minutes + asking.minutes
        if minutes > LONGEST_VISIT_MINUTES:
            raise ReflectError(f"A Prolific visit can take at most {LONGEST_VISIT_MINUTES} minutes.")
        balance, currency = self.balance()
        if reward * 60 < (least := LEAST_HOURLY_CENTS.get(currency, 0)) * minutes:
            needed = -(-(least * minutes - 60 * asking.cents) // (60 * quota))
            raise ReflectError(
                f"Prolific's minimum is {format_money(least, currency)} an hour. "
                f"A visit takes {minutes} min, {reading} of them for consent and instructions, "
                f"so a task needs a reward of {decimal_amount(needed)}."
            )
        workspace = account.workspace_id(self.client)
        filters, in_effect = audience(self.client, workspace, request)
        spare = sum(spare_visits(request, own, quota) for own in groups)
        return Price(
            in_effect.but(tasks_per_visit=quota, visits_per_person=visits),
            units=sum(people_needed(own, quota, at_work=[], only_full=False) for own in groups) + spare,
            spare_units=spare,
            unit_reward_cents=reward,
            unit_minutes=minutes,
            unit_fee_cents=fee_for(self.client, reward),
            currency=currency,
            balance_cents=balance,
            eligible=eligible_count(self.client, workspace, request, filters),
            platform_settings={
                "filters": filters,
                "reading_minutes": reading,
                "completion_code": secrets.token_hex(4).upper(),
                "no_consent_code": secrets.token_hex(4).upper(),
                "is_draft": terms.draft,
            },
        )

    def bonus_fee(self, batch: Batch, cents: int) -> int:
        """Estimates the fee at the rewards' rate. Prolific's own figure replaces it when it is sent."""
        return -(-cents * batch.unit_fee_cents // batch.unit_reward_cents)

    def sync(self, batch: Batch) -> None:
        syncing.sync(self.client, batch)

    def publish(self, batch: Batch) -> str:
        needs_list = batch.status == Batch.Status.OPEN and not batch.platform_id
        return publishing.publish(self.client, batch, barred_list_id(batch, self) if needs_list else "")

    def has_ended(self, batch: Batch) -> bool:
        return publishing.has_ended(self.client, batch)

    def find_or_create_cohort_list(self, name: str) -> str:
        return account.group_id(self.client, name)

    def add_to_cohort_list(self, list_id: str, worker_id: str) -> None:
        path = f"participant-groups/{list_id}/participants/"
        self.client.post(path, {"participant_ids": [worker_id]}, repeatable=True)

    def state_of(self, visit: Visit) -> str | None:
        return syncing.state_of(self.client, visit)

    def approve(self, visit: Visit) -> None:
        path = f"submissions/{visit.platform_id}/transition/"
        self.client.post(path, {"action": "APPROVE"}, repeatable=True)

    def bonuses_paid(self, visit: Visit) -> list[int]:
        shown = self.client.get(PaidBonuses, f"submissions/{visit.platform_id}/").bonus_payments or []
        return [round(cents) for cents in shown]

    def messages_since(self, moment: datetime) -> Iterator[Incoming]:
        since = max(moment, timezone.now() - OLDEST_MESSAGES)
        for each in self.client.each(Message, "messages/", created_after=since.isoformat()):
            yield Incoming(each.id, each.sender_id, each.study_id or "", each.body, each.sent_at)

    def pay_bonus(self, payment: Payment) -> bool:
        visit = payment.visit
        shown = self.bonuses_paid(visit)
        if payment.state == Payment.State.SENDING:
            # Paying again would pay twice, so only the submission can settle it.
            return shown.count(payment.cents) > payment.alike_before

        rows = f"{visit.platform_id},{decimal_amount(payment.cents)}"
        order = {"study_id": visit.batch.platform_id, "csv_bonuses": rows}
        # Preparing a bonus pays nothing.
        prepared = self.client.ask(PreparedBonus, "submissions/bonus-payments/", order, repeatable=True)
        if round(prepared.amount) != payment.cents:
            raise Refused(f"Prolific read the amount as {prepared.amount:g} cents, so it was not paid.")
        payment.fee_cents = max(0, round(prepared.total_amount) - payment.cents)
        # An earlier bonus may be accepted but not shown yet.
        payment.alike_before = max(shown.count(payment.cents), paid_alike(payment))
        payment.save(update_fields=["fee_cents", "alike_before"])
        payment.first_sent_at = None  # Only this attempt can be in doubt.
        mark_sending(payment)
        try:
            self.client.post(f"bulk-bonus-payments/{prepared.id}/pay/", repeatable=False)
        except (NotReceived, AccountProblem):
            mark(payment, Payment.State.DUE)
            raise
        except Unreadable:
            raise
        except Unavailable:
            return False
        return True

    def check_text(self, visit: Visit, kind: str, text: str, category: str = "") -> None:
        if not text.strip():
            raise ReflectError("Write the text that the participant will read.")
        if kind == Notice.Kind.REJECTION and category not in self.rejection_categories:
            raise ReflectError(
                "Prolific allows a rejection only for plain low effort, no data, ignored instructions, "
                "or a time three standard deviations below the mean. "
                "Otherwise ask for a return, or approve and leave the work out."
            )
        if kind == Notice.Kind.REJECTION and len(text.strip()) < SHORTEST_REJECTION:
            raise ReflectError(f"Prolific needs an explanation of at least {SHORTEST_REJECTION} characters.")

    def deliver(self, notice: Notice) -> None:
        visit, text = notice.visit, notice.text
        submission = f"submissions/{visit.platform_id}"
        if notice.kind == Notice.Kind.REJECTION:
            body = {"action": "REJECT", "rejection_category": notice.category, "message": text}
            self.client.post(f"{submission}/transition/", body, repeatable=True)
        elif notice.kind == Notice.Kind.RETURN_REQUEST:
            reasons = {"request_return_reasons": [text]}
            self.client.post(f"{submission}/request-return/", reasons, repeatable=False)
        else:
            ids = {"recipient_id": visit.worker.platform_id, "study_id": visit.batch.platform_id}
            self.client.post("messages/", ids | {"body": text}, repeatable=False)
