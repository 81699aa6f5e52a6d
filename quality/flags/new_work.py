"""Flags the work that has been submitted since the last time."""

from collections.abc import Callable

from django.db.models import Exists, OuterRef, QuerySet

from collection.models import Assignment, Study
from quality.flags.flagging import flag_work
from quality.models import Flag

ASSIGNMENTS_PER_STEP = 200


def unflagged_work() -> QuerySet[Assignment]:
    return Assignment.objects.filter(awaits_flags=True)


def flag_new_work(study: Study, *, on_progress: Callable[[int], None] | None = None) -> None:
    """Works through what had been submitted when it began."""
    ids = list(unflagged_work().filter(task__study=study).order_by("pk").values_list("pk", flat=True))
    for start in range(0, len(ids), ASSIGNMENTS_PER_STEP):
        work = Assignment.objects.filter(pk__in=ids[start : start + ASSIGNMENTS_PER_STEP])
        try:
            flag_work(study, list(work.filter(awaits_flags=True)))
        finally:  # Some flags need no model, and stand even if it fails.
            note_open_flags(work)
        flagged = work.update(awaits_flags=False)
        if on_progress:
            on_progress(flagged)


def note_open_flags(work: QuerySet[Assignment]) -> None:
    work.update(has_open_flags=Exists(Flag.objects.filter(assignment=OuterRef("pk"), state=Flag.State.OPEN)))
