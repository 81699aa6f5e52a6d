"""What follows from reports of abuse, for the data set and for who may talk again."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from collection.models import Worker
from collection.work.refusals import Refusal
from conversation.models import Seat
from quality.models import Flag

MOST_REPORTS_AGAINST = MOST_UNFOUNDED_REPORTS = 2


def reports() -> QuerySet[Flag]:
    return Flag.objects.filter(kind__in=Flag.REPORTS)


def stands_reported(talk: str = "") -> Q:
    """Matches talks with a report that is open or upheld. `talk` is the path to one, such as "talk__"."""
    standing = reports().exclude(state=Flag.State.DISMISSED)
    return Q(Exists(standing.filter(assignment__task=OuterRef(f"{talk}task"))))


def has_reported(seat: Seat) -> bool:
    return reports().filter(assignment__task__talk=seat.talk_id or 0, quoted_worker=seat.worker_id).exists()


def refusal_after_reports(worker: Worker | None) -> Refusal | None:
    """Finds whether reports, by this worker or about them, keep them from another talk."""
    if worker is None:
        return None
    against = Flag.objects.filter(kind=Flag.Kind.REPORTED, assignment__worker=worker, state=Flag.State.OPEN)
    if against.count() >= MOST_REPORTS_AGAINST:
        return Refusal.SUSPENDED
    # A report pays for a whole talk, so only those that a reviewer upholds can be repeated without end.
    theirs = reports().filter(assignment__task=OuterRef("talk__task"), quoted_worker=worker)
    upheld = theirs.filter(state__in=[Flag.State.UPHELD, Flag.State.DROPPED])
    ended = worker.seats.filter(~Exists(upheld), outcome=Seat.Outcome.REPORTED)
    waits = list(ended.annotate(waits=Exists(theirs.filter(Flag.WAITING))).values_list("waits", flat=True))
    if waits.count(False) >= MOST_UNFOUNDED_REPORTS:
        return Refusal.NONE_LEFT
    return Refusal.SUSPENDED if len(waits) >= MOST_UNFOUNDED_REPORTS else None
