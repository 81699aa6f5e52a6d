"""Flags the work that has been submitted since the last time."""

from collections.abc import Callable

from django.db.models import Exists, OuterRef, QuerySet

from collection.lib.chunks import in_chunks
from collection.models import Assignment, Study
from collection.studies.embeddings import keeping_no_erased_text
from quality.concerns.raising import refresh_concerns
from quality.flags.flagging import flag_work
from quality.models import Flag

ASSIGNMENTS_PER_STEP = 200


def unflagged_work(study: Study | None = None) -> QuerySet[Assignment]:
    work = Assignment.objects.filter(awaits_flags=True)
    # As a join, this would make SQLite read all of the study's work.
    return work.filter(Exists(study.tasks.filter(pk=OuterRef("task")))) if study else work


def flag_new_work(study: Study, *, on_progress: Callable[[int], None] | None = None) -> None:
    """Works through what had been submitted when it began."""
    ids = list(unflagged_work(study).order_by("pk").values_list("pk", flat=True))
    for some in in_chunks(ids, ASSIGNMENTS_PER_STEP):
        work = Assignment.objects.filter(pk__in=some)
        try:
            with keeping_no_erased_text(study):
                flag_work(study, list(work.filter(awaits_flags=True)))
        finally:  # Some flags need no model, and stand even if it fails.
            note_open_flags(work)
            # New answers also change how well those who did the same tasks agree.
            beside = Assignment.objects.filter(task__in=work.values("task"), submitted_at__isnull=False)
            refresh_concerns(study, beside.values_list("worker", flat=True))
        flagged = work.update(awaits_flags=False)
        if on_progress:
            on_progress(flagged)


def audit_all_work(study: Study) -> None:
    """Has all of people's work looked at again. The flags and decisions that exist stay as they are."""
    work = Assignment.objects.filter(task__study=study, worker__model="", worker__erased_at=None)
    work.exclude(submitted_at=None).update(awaits_flags=True)


def note_open_flags(work: QuerySet[Assignment]) -> None:
    flags = Flag.objects.filter(Flag.AGAINST_ITS_WORKER, assignment=OuterRef("pk"), state=Flag.State.OPEN)
    work.update(has_open_flags=Exists(flags))
