"""MTurk's state, and what workers and the clock do to it."""

import secrets
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from urllib.parse import urlencode, urlsplit
from xml.sax.saxutils import escape

from tests.standins.base import NotAllowed, Payment, StandIn
from tests.standins.mturk_rules import SCHEMAS, meets


def new_id():
    return "3" + secrets.token_hex(15).upper()[1:]


def cents(amount):
    return int(Decimal(amount) * 100)


def dollars(amount):
    return f"{amount / 100:.2f}"


def fee(amount, places=1):
    return max(1, -(-amount * (40 if places >= 10 else 20) // 100))


def answer_xml(fields):
    answers = "".join(
        f"<Answer><QuestionIdentifier>{escape(name)}</QuestionIdentifier>"
        f"<FreeText>{escape(text)}</FreeText></Answer>"
        for name, text in fields.items()
    )
    namespace = f"{SCHEMAS}/2005-10-01/QuestionFormAnswers.xsd"
    return f'<QuestionFormAnswers xmlns="{namespace}">{answers}</QuestionFormAnswers>'


@dataclass
class Slots:
    """What MTurk knows about a HIT but does not show in GetHIT."""

    url: str
    reward: int
    fee: int
    working: dict = field(default_factory=dict)
    submitted: list = field(default_factory=list)
    freed_ids: list = field(default_factory=list)


class Market(StandIn):
    def __init__(self, port=0):
        super().__init__(port)
        self.hits = {}
        self.assignments = []
        self.qualifications = defaultdict(dict)
        self._slots = {}
        self._working = {}
        self._submitted = {}

    @property
    def url(self):
        # Browsers count localhost and 127.0.0.1 as different sites, so the frame is a third party.
        return f"http://localhost:{self.port}"

    def available(self, worker_id):
        with self.current():
            return [hit_id for hit_id in self.hits if self._may_accept(hit_id, worker_id)]

    def preview_url(self, hit_id):
        return self._task_url(hit_id, assignmentId="ASSIGNMENT_ID_NOT_AVAILABLE")

    def accepted_url(self, hit_id, worker_id):
        """The address of the work that this worker has in hand, or None."""
        with self.current():
            work = self._slots[hit_id].working.get(worker_id)
            return work and self._task_url(
                hit_id, assignmentId=work["AssignmentId"], workerId=worker_id, turkSubmitTo=self.url
            )

    def accept(self, hit_id, worker_id):
        with self.current():
            if not self._may_accept(hit_id, worker_id):
                raise NotAllowed(f"{worker_id} cannot accept HIT {hit_id}.")
            slots = self._slots[hit_id]
            work = {
                "AssignmentId": slots.freed_ids.pop() if slots.freed_ids else new_id(),
                "WorkerId": worker_id,
                "HITId": hit_id,
                "AcceptTime": self.now(),
                "Deadline": self.now() + self.hits[hit_id]["AssignmentDurationInSeconds"],
            }
            slots.working[worker_id] = self._working[work["AssignmentId"]] = work
            self._at(work["Deadline"], lambda: self._release(work))
            self._recount(hit_id)
            return self.accepted_url(hit_id, worker_id)

    def give_back(self, hit_id, worker_id):
        with self.current():
            if worker_id not in self._slots[hit_id].working:
                raise NotAllowed(f"{worker_id} is not working on HIT {hit_id}.")
            self._release(self._slots[hit_id].working[worker_id])

    def submit(self, assignment_id, fields):
        with self.current():
            if not fields:
                raise NotAllowed("The form needs at least one field besides assignmentId.")
            if assignment_id not in self._working:
                raise NotAllowed("Nobody is working on that assignment.")
            work = self._working.pop(assignment_id)
            hit_id = work["HITId"]
            del self._slots[hit_id].working[work["WorkerId"]]
            work.update(
                AssignmentStatus="Submitted",
                SubmitTime=self.now(),
                AutoApprovalTime=self.now() + self.hits[hit_id]["AutoApprovalDelayInSeconds"],
                Answer=answer_xml(fields),
            )
            self._submitted[assignment_id] = work
            self._slots[hit_id].submitted.append(work)
            self.assignments.append(work)
            self._recount(hit_id)
            self._at(work["AutoApprovalTime"], lambda: self._auto_approve(work))
            self._catch_up()

    def _task_url(self, hit_id, **parameters):
        url = urlsplit(self._slots[hit_id].url)
        added = urlencode({"hitId": hit_id, **parameters})
        return url._replace(query=f"{url.query}&{added}" if url.query else added).geturl()

    def _may_accept(self, hit_id, worker_id):
        hit, slots = self.hits[hit_id], self._slots[hit_id]
        return (
            hit["HITStatus"] == "Assignable"
            and worker_id not in slots.working
            and all(work["WorkerId"] != worker_id for work in slots.submitted)
            and all(
                meets(requirement, self.qualifications.get(worker_id, {}))
                for requirement in hit["QualificationRequirements"]
            )
        )

    def _release(self, work):
        # By identity: the id may have passed to another worker since the deadline was set.
        if self._working.get(work["AssignmentId"]) is work:
            slots = self._slots[work["HITId"]]
            del self._working[work["AssignmentId"]], slots.working[work["WorkerId"]]
            slots.freed_ids.append(work["AssignmentId"])
            self._recount(work["HITId"])

    def _auto_approve(self, work):
        if work["AssignmentStatus"] == "Submitted":
            self._approve(work)

    def _approve(self, work):
        slots = self._slots[work["HITId"]]
        work.pop("RejectionTime", None)
        work.update(AssignmentStatus="Approved", ApprovalTime=self.now())
        self._pay(Payment("reward", work["WorkerId"], work["AssignmentId"], slots.reward, slots.fee))
        self._recount(work["HITId"])

    def _expire_at(self, hit_id, moment):
        self.hits[hit_id]["Expiration"] = moment
        self._at(moment, lambda: self._recount(hit_id))
        self._recount(hit_id)

    def _recount(self, hit_id):
        hit, slots = self.hits[hit_id], self._slots[hit_id]
        pending = len(slots.working)
        free = hit["MaxAssignments"] - pending - len(slots.submitted)
        on_offer = free if hit["Expiration"] > self.now() else 0
        undecided = sum(work["AssignmentStatus"] == "Submitted" for work in slots.submitted)
        hit.update(
            HITStatus="Assignable" if on_offer else "Unassignable" if pending else "Reviewable",
            NumberOfAssignmentsAvailable=free,
            NumberOfAssignmentsPending=pending,
            NumberOfAssignmentsCompleted=len(slots.submitted) - undecided,
        )
        self._hold(hit_id, (on_offer + pending + undecided) * (slots.reward + slots.fee))
