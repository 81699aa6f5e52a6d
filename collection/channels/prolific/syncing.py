"""Reads a batch's submissions."""

from typing import Any

from collection.channels.errors import Refused, Unavailable, Unreadable, UnreadReplies
from collection.channels.prolific.client import ProlificClient
from collection.channels.prolific.replies import ListedSubmission, Place, Submission
from collection.channels.prolific.rewards import read_back_reward
from collection.channels.reconciling import AWAITS_PAY_OR_PAID, mark_unconfirmed, record_submission
from collection.channels.replies import read
from collection.models import Batch, Visit

State = Visit.State
STATES = {
    "RESERVED": State.WORKING,
    "ACTIVE": State.WORKING,
    "AWAITING REVIEW": State.SUBMITTED,
    "APPROVED": State.APPROVED,
    "PARTIALLY APPROVED": State.APPROVED,
    "REJECTED": State.REJECTED,
    "RETURNED": State.RETURNED,
    "TIMED-OUT": State.ABANDONED,
    "SCREENED OUT": State.ABANDONED,
}


def listing(batch: Batch) -> dict[str, Any]:
    return {"study": batch.platform_id, "page_size": 100, "ordering": "started_at"}


def places_taken(client: ProlificClient, batch: Batch) -> list[Place]:
    """Lists the study's submissions. One that can't be read keeps its place, and the sync reports it."""
    places = []
    items = client.items("submissions/", **listing(batch)) if batch.platform_id else []
    for number, item in enumerate(items):
        try:
            places.append(read(Place, item, "A submission"))
        except Unreadable:
            places.append(Place(id=f"unreadable-{number}", status="unreadable"))
    return places


def belongs_to(submission: Submission, batch: Batch, worker_id: str) -> bool:
    return submission.participant == worker_id and submission.study_id == batch.platform_id


def is_unknown(refusal: Refused) -> bool:
    return refusal.code in {"400", "403", "404"}


def state_of(client: ProlificClient, visit: Visit) -> str | None:
    try:
        submission = client.get(Submission, f"submissions/{visit.platform_id}/")
    except Refused as refusal:
        if is_unknown(refusal):
            return None
        raise
    if not belongs_to(submission, visit.batch, visit.worker.platform_id):
        return None
    if submission.status == "PROCESSING":
        raise Unavailable("Prolific is still processing a decision.")
    return STATES.get(submission.status, State.WORKING)


def sync(client: ProlificClient, batch: Batch) -> None:
    unread = UnreadReplies()
    if batch.platform_id:
        with unread:
            read_back_reward(client, batch)
        with unread:
            record_listed(client, batch)
    # A list can miss a submission that began while it was read, so each of the rest is asked for by id.
    for visit in batch.visits.filter(state=State.UNVERIFIED).select_related("worker"):
        with unread:
            if confirmed := state_of(client, visit):
                record_submission(batch, visit.worker.platform_id, visit.platform_id, confirmed)
            else:
                mark_unconfirmed(visit)
    unread.raise_any()


def record_listed(client: ProlificClient, batch: Batch) -> None:
    rows = batch.visits.values_list("worker__platform_id", "platform_id", "state")
    known = {(worker_id, visit_id): state for worker_id, visit_id, state in rows}
    for each in client.each(ListedSubmission, "submissions/", **listing(batch)):
        key, state = (each.participant_id, each.id), STATES.get(each.status)
        declined = key not in known and each.study_code == batch.platform_state.no_consent_code
        came_or_wants_pay = key in known or state in AWAITS_PAY_OR_PAID
        is_ours = came_or_wants_pay and (not declined or state == State.APPROVED)
        if state and state != known.get(key) and is_ours:
            record_submission(batch, *key, state)
