"""What a task's page says about whether it can still be submitted, and paid."""

from dataclasses import dataclass

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from collection.models import Assignment
from collection.models.assignments import GRACE
from collection.pay.budget import pays_by_the_task
from collection.views.outcomes import Outcome
from collection.work.late_work import can_be_taken_up
from collection.work.refusals import Refusal

Status = Assignment.Status


@dataclass(frozen=True)
class TaskState:
    notice: str = ""
    action: str = ""  # What the notice offers: "take_up" or "leave".
    seconds: int | None = None  # For how long the notice is sure to stay true.


def state_of(assignment: Assignment) -> TaskState:
    visit = assignment.visit
    if assignment.worker.erased_at:
        return TaskState(str(Refusal.WITHDREW.explanation), "leave")
    if assignment.submitted_at:
        return TaskState(_("You have submitted this task, and changes here won't be stored."), "leave")
    if assignment.status == Status.RETURNED:
        return TaskState(_("You returned this task, so it can't be submitted or paid."), "leave")
    if visit.has_met_quota:
        return TaskState(
            _("You have done all the tasks of this visit, so this one can't be submitted."), "leave"
        )
    if not visit.is_live:
        return TaskState(str(Refusal.ENDED.explanation), "leave")
    if seconds := assignment.seconds_left:
        return TaskState(seconds=seconds)
    if pays_by_the_task(visit.batch) or visit.has_ticket:
        return late_and_paid(assignment)
    return TaskState(_("Time is up. You can still submit, and your work will be kept."))


def late_and_paid(assignment: Assignment) -> TaskState:
    seconds = int((assignment.expires_at + GRACE - timezone.now()).total_seconds())
    if assignment.keeps_pay and seconds > 0:
        minutes = -(-seconds // 60)
        notice = ngettext(
            "Time is up. You will still be paid if you submit within %(num)s minute.",
            "Time is up. You will still be paid if you submit within %(num)s minutes.",
            minutes,
        )
        return TaskState(notice % {"num": minutes}, seconds=seconds % 60 or 60)
    # Until the sweep has ended it, a hold keeps its money even past the grace period.
    if assignment.keeps_pay or can_be_taken_up(assignment):
        return TaskState(
            _("Time ran out. This task can still be paid: reserve it again before you go on."), "take_up"
        )
    return TaskState(str(Outcome.TOO_LATE_TO_PAY.value), "leave")
