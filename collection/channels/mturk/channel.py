"""Amazon Mechanical Turk: ExternalQuestion HITs, each of which names a task or is a ticket for one."""

import re
from datetime import timedelta
from urllib.parse import urlsplit

from django.conf import settings
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _

from collection.channels.base import (
    BadArrival,
    BatchRequest,
    HandBack,
    Platform,
    Price,
    check_platform_terms,
    does_not_apply,
)
from collection.channels.cohort_lists import barred_list_id
from collection.channels.errors import Refused
from collection.channels.mturk import planning, publishing, replies, syncing
from collection.channels.mturk.client import MTurkClient
from collection.lib.errors import ReflectError
from collection.lib.inputs import BadInput
from collection.lib.money import decimal_amount
from collection.models import Batch, Notice, Payment, Visit
from collection.models.terms import Terms
from collection.pay.attempts import mark_sending, paid_alike
from collection.pay.questionnaire import minutes_allowed
from collection.work.identity import Arrival

SUBMIT_ORIGINS = ["https://www.mturk.com", "https://workersandbox.mturk.com"]
FRAMING_ORIGINS = ["https://worker.mturk.com", "https://workersandbox.mturk.com"]
PREVIEW_ID = "ASSIGNMENT_ID_NOT_AVAILABLE"
ID = re.compile("[A-Z0-9]{1,64}")
TOKEN_MEMORY = timedelta(hours=23)  # MTurk's is 24.
UNSENDABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\U00010000-\U0010ffff]")


def stand_in_origins() -> list[str]:
    """Returns the endpoint's origin if it isn't AWS's, since such a one serves its own worker site."""
    parts = urlsplit(settings.MTURK_ENDPOINT)
    is_stand_in = parts.netloc and ".amazonaws.com" not in parts.netloc
    return [f"{parts.scheme}://{parts.netloc}"] if is_stand_in else []


def fee_on(cents: int) -> int:
    return -(-cents // 5)


class MTurkChannel(Platform):
    name = "mturk"
    label = "MTurk"
    credentials = "REFLECT_MTURK_ENDPOINT, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
    offers_hits = True
    reverses_rejections = True

    @property
    def client(self) -> MTurkClient:
        return MTurkClient(settings.MTURK_ENDPOINT)

    def arrival(self, batch: Batch, query: QueryDict) -> Arrival:
        token = query.get("hit", "")
        hit = batch.hits.filter(token=token).first() if token.isalnum() else None
        if hit is None or (hit.platform_id and query.get("hitId", hit.platform_id) != hit.platform_id):
            raise BadArrival(_("Open this task from MTurk."))
        worker_id, visit_id = query.get("workerId", ""), query.get("assignmentId", PREVIEW_ID)
        if visit_id == PREVIEW_ID:
            return Arrival("", preview=True, hit=hit)
        submit_to = query.get("turkSubmitTo", "").rstrip("/")
        from_mturk = submit_to in SUBMIT_ORIGINS + stand_in_origins()
        if not (from_mturk and ID.fullmatch(worker_id) and ID.fullmatch(visit_id)):
            raise BadArrival(_("Open this task from MTurk."))
        # MTurk hands out a named task's places itself, so even a forger takes none of ours.
        # A ticket does take one, so the flood limit applies to it.
        is_safe = hit.task_id is not None
        return Arrival(worker_id, visit_id, verified=False, vouched_for=is_safe, hit=hit, submit_to=submit_to)

    def hand_back(self, visit: Visit) -> HandBack:
        # MTurk refuses a form whose only field is the assignment's id.
        fields = {"assignmentId": visit.platform_id, "receipt": str(visit.pk)}
        return HandBack(url=f"{visit.submit_to}/mturk/externalSubmit", fields=fields)

    def frame_ancestors(self) -> list[str]:
        return FRAMING_ORIGINS + stand_in_origins()

    def launch_warning(self) -> str:
        if self.is_configured():
            return ""
        return "AWS closed Mechanical Turk on 2026-09-30. Use Prolific or a link instead."

    def is_configured(self) -> bool:
        return bool(settings.MTURK_ENDPOINT)

    def balance(self) -> tuple[int, str]:
        return int(self.client.ask(replies.Balance, "get_account_balance").AvailableBalance * 100), "USD"

    def check_terms(self, terms: Terms) -> None:
        if terms.tasks_per_visit not in {None, 1}:
            raise does_not_apply("tasks_per_visit", "An MTurk assignment always holds one task.")
        if not all(re.fullmatch("[A-Z]{2}", each) for each in terms.countries):
            raise BadInput(("countries",), "MTurk needs countries as two-letter codes, such as US,GB.")

    def price(self, request: BatchRequest, places: list[int]) -> Price:
        terms = request.terms.but(tasks_per_visit=1, countries=request.terms.countries or ("US",))
        check_platform_terms(terms, self.label, settings.MTURK_ENDPOINT)
        (balance, currency), cents = self.balance(), terms.reward_cents
        minutes = terms.minutes_per_task or 1
        return Price(terms, currency, sum(places), cents, minutes, fee_on(cents), balance_cents=balance)

    def bonus_fee(self, batch: Batch, cents: int) -> int:
        return fee_on(cents)

    def sync(self, batch: Batch) -> None:
        syncing.sync(self.client, batch)

    def publish(self, batch: Batch) -> str:
        held_up = ""
        if batch.status == Batch.Status.OPEN:
            if not batch.platform_id:
                hit_type = publishing.create_hit_type(self.client, batch, barred_list_id(batch, self))
                batch.platform_state.remember(platform_id=hit_type)
            held_up = planning.plan_hits(batch)
        publishing.update_hits(self.client, batch)
        return held_up

    def has_ended(self, batch: Batch) -> bool:
        # Whoever accepted a HIT before it expired has the assignment's whole duration.
        last_accepted = timezone.now() - timedelta(minutes=minutes_allowed(batch)) - syncing.HAND_BACK_GRACE
        recent = batch.hits.filter(expires_at__gt=last_accepted)
        return not any(hit.submitted < hit.published for hit in recent)

    def find_or_create_cohort_list(self, name: str) -> str:
        description = "Marks the workers of one half of a two-part study. It says nothing about their work."
        try:
            created = self.client.ask(
                replies.NewQualification,
                "create_qualification_type",
                Name=name,
                Description=description,
                QualificationTypeStatus="Active",
            )
        except Refused:
            search = {"Query": name, "MustBeRequestable": False, "MustBeOwnedByCaller": True}
            for each in self.client.each(
                replies.Qualification, "list_qualification_types", "QualificationTypes", **search
            ):
                if each.Name == name:
                    return each.QualificationTypeId
            raise
        return created.QualificationType.QualificationTypeId

    def add_to_cohort_list(self, list_id: str, worker_id: str) -> None:
        self.client.call(
            "associate_qualification_with_worker",
            QualificationTypeId=list_id,
            WorkerId=worker_id,
            IntegerValue=1,
            SendNotification=False,
        )

    def state_of(self, visit: Visit) -> str | None:
        try:
            reply = self.client.ask(replies.OneAssignment, "get_assignment", AssignmentId=visit.platform_id)
        except Refused:
            return None
        is_theirs = reply.found.WorkerId == visit.worker.platform_id
        return syncing.STATES[reply.found.AssignmentStatus] if is_theirs else None

    def approve(self, visit: Visit) -> None:
        reverses = visit.state == Visit.State.REJECTED
        self.client.call("approve_assignment", AssignmentId=visit.platform_id, OverrideRejection=reverses)

    def bonuses_paid(self, visit: Visit) -> list[int]:
        listed = self.client.each(
            replies.Bonus, "list_bonus_payments", "BonusPayments", AssignmentId=visit.platform_id
        )
        return [int(each.BonusAmount * 100) for each in listed]

    def pay_bonus(self, payment: Payment) -> bool:
        visit = payment.visit
        is_forgotten = payment.first_sent_at and timezone.now() - payment.first_sent_at > TOKEN_MEMORY
        if is_forgotten and self.bonuses_paid(visit).count(payment.cents) > paid_alike(payment):
            return True
        mark_sending(payment)
        try:
            self.client.call(
                "send_bonus",
                WorkerId=visit.worker.platform_id,
                AssignmentId=visit.platform_id,
                BonusAmount=decimal_amount(payment.cents),
                Reason=payment.reason,
                UniqueRequestToken=payment.token,
            )
        except Refused as error:
            if "idempotency" not in str(error).lower():  # That refusal means that it has been paid.
                raise
        return True

    def check_text(self, visit: Visit, kind: str, text: str, category: str = "") -> None:
        if kind == Notice.Kind.RETURN_REQUEST:
            raise ReflectError("MTurk has no way to ask for a return.")
        if kind == Notice.Kind.MESSAGE and visit.state not in {Visit.State.APPROVED, Visit.State.REJECTED}:
            raise ReflectError("MTurk delivers a message only once the work is approved or rejected.")
        limit = 4096 if kind == Notice.Kind.MESSAGE else 1024
        if not 0 < len(text.strip()) <= limit:
            raise ReflectError(f"MTurk needs a text of 1 to {limit:,} characters here.")
        if found := UNSENDABLE.search(text):
            raise ReflectError(f"MTurk takes no emoji or control characters, such as U+{ord(found[0]):04X}.")

    def deliver(self, notice: Notice) -> None:
        visit = notice.visit
        if notice.kind == Notice.Kind.REJECTION:
            self.client.call(
                "reject_assignment", AssignmentId=visit.platform_id, RequesterFeedback=notice.text
            )
            return
        reply = self.client.ask(
            replies.Notified,
            "notify_workers",
            repeatable=False,
            Subject="A message about your work on our study",
            MessageText=notice.text,
            WorkerIds=[visit.worker.platform_id],
        )
        for failure in reply.NotifyWorkersFailureStatuses:
            raise Refused(f"MTurk says: {failure.get('NotifyWorkersFailureMessage', 'not delivered')}")
