"""Whose part in a talk counts, and which talks do. Dialogues, exports and figures all go by this."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from collection.models import Assignment, Study, Visit
from conversation.models import Seat, Talk
from conversation.reported import stands_reported

Status = Assignment.Status

# Each of these selects seats.
WITHDREW = Q(worker__erased_at__isnull=False) | Q(visit__state=Visit.State.RETURNED)
# The platform has not confirmed the visit, or its worker can still withdraw their work by returning it.
UNCONFIRMED = (
    Q(visit__state__in=Visit.NOT_VERIFIED)
    | Q(visit__awaits_end=True)
    | Q(assignment__status__in=[Status.PENDING, Status.VOID])
)
EXCLUDED = Q(worker__excluded=True) | Q(assignment__status=Status.EXCLUDED)
DOES_NOT_COUNT = WITHDREW | UNCONFIRMED | EXCLUDED

# These select talks.
IS_SOUND = ~Exists(Seat.objects.filter(DOES_NOT_COUNT, talk=OuterRef("pk"))) & ~stands_reported()
COUNTS = Q(ending=Talk.Ending.FINISHED) & IS_SOUND


def sound_talks(study: Study) -> QuerySet[Talk]:
    """Finds the talks that have ended in any way, in which everyone's part counts and no report stands."""
    return study.talks.filter(IS_SOUND).exclude(ending__in=Talk.UNENDED)


def counted_talks(study: Study) -> QuerySet[Talk]:
    """Finds the sound talks that were finished. They are the data set, and each is a dialogue."""
    return study.talks.filter(COUNTS)
