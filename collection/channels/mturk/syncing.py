"""Reads a batch's HITs and assignments. Work counts only once it has been seen here."""

from datetime import timedelta

from django.db.models import Count, Q
from django.utils import timezone

from collection.channels.errors import UnreadReplies
from collection.channels.mturk.client import MTurkClient
from collection.channels.mturk.replies import Assignment, ListedHit
from collection.channels.reconciling import mark_unconfirmed, record_submission
from collection.channels.replies import read
from collection.models import Batch, Hit, Visit
from collection.pay.questionnaire import minutes_allowed

State = Visit.State
STATES = {"Submitted": State.SUBMITTED, "Approved": State.APPROVED, "Rejected": State.REJECTED}
HAND_BACK_GRACE = timedelta(minutes=10)


def sync(client: MTurkClient, batch: Batch) -> None:
    began = timezone.now()
    hits = batch.hits.annotate(
        decided=Count("visits", filter=Q(visits__state__in=[State.APPROVED, State.REJECTED])),
        expected=Count("visits", filter=Q(visits__state=State.UNVERIFIED, visits__tasks_done__gt=0)),
    )
    by_token = {hit.token: hit for hit in hits}
    if not by_token:
        return
    unread = UnreadReplies()
    # One page tells of a hundred HITs, so only those whose counts have moved are asked for more.
    for item in client.items("list_hits", "HITs"):
        if hit := by_token.pop(str(item and item.get("RequesterAnnotation")), None):
            with unread:
                listed = read(ListedHit, item, f"MTurk's listing of HIT {hit}")
                adopt(hit, listed)
                untaken = listed.NumberOfAssignmentsAvailable + listed.NumberOfAssignmentsPending
                counts = (listed.MaxAssignments - untaken, listed.NumberOfAssignmentsCompleted)
                if hit.expected or counts != (hit.submitted, hit.decided):
                    read_assignments(client, hit)
                if hit.lapsed != (listed.Expiration < began and not listed.NumberOfAssignmentsPending):
                    hit.lapsed = not hit.lapsed
                    hit.save(update_fields=["lapsed"])
    unread.raise_any()  # What couldn't be read may be the hand-back of a visit that seems overdue.
    overdue = began - timedelta(minutes=minutes_allowed(batch)) - HAND_BACK_GRACE
    for visit in batch.visits.filter(state=State.UNVERIFIED, started_at__lt=overdue):
        mark_unconfirmed(visit)


def adopt(hit: Hit, listed: ListedHit) -> None:
    found = (listed.HITId, listed.MaxAssignments, listed.Expiration)
    if found != (hit.platform_id, hit.published, hit.expires_at):
        hit.platform_id, hit.published, hit.expires_at = found
        hit.wanted = max(hit.wanted, hit.published)
        hit.save()


def read_assignments(client: MTurkClient, hit: Hit) -> None:
    known = set(hit.visits.values_list("worker__platform_id", "platform_id", "state"))
    submitted = 0
    for each in client.each(Assignment, "list_assignments_for_hit", "Assignments", HITId=hit.platform_id):
        submitted += 1
        report = (each.WorkerId, each.AssignmentId, STATES[each.AssignmentStatus])
        if report not in known:
            record_submission(hit.batch, *report, hit)
    hit.submitted = submitted
    hit.save(update_fields=["submitted"])
