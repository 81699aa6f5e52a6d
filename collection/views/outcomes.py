"""What a worker is told when an action of theirs did something other than they may expect."""

from enum import Enum

from django.http import HttpRequest
from django.utils.translation import gettext_lazy


class Outcome(Enum):
    """The next page learns of one from its name in the address, as in `?returned`."""

    RETURNED = gettext_lazy("You returned the task. That doesn't count against you.")
    REPEATED = gettext_lazy("You had already submitted that task. Your first submission stands.")
    CHANGED = gettext_lazy(
        "You had already submitted this task. "
        "Your first submission stands, and these changes were not stored."
    )
    RETURNED_TOO_LATE = gettext_lazy(
        "You had already submitted that task, so it was not returned. Your submission stands."
    )
    SUBMITTED_TOO_LATE = gettext_lazy(
        "You returned the task, and that stands, so these answers were not submitted. "
        "They come back if you take the task again."
    )
    OVER_QUOTA = gettext_lazy(
        "You had already done all the tasks of this visit, so this one was not submitted."
    )
    TOO_LATE_TO_PAY = gettext_lazy(
        "Time ran out, and this task can no longer be submitted or paid. Your text is kept on this page."
    )
    MERGED = gettext_lazy(
        "Not submitted yet: we have added the answers that you typed elsewhere. Check them, and submit again."
    )
    WITHDRAWN = gettext_lazy(
        "That task was withdrawn, because the person whose text it showed has left the study. "
        "It counts as done, and any pay for it is yours."
    )
    UNKNOWN_TASK = gettext_lazy(
        "We have no record of this task, so your answers were not stored. "
        "Please copy them, and send them to the researchers so that you can be paid."
    )
    ANSWERED = gettext_lazy("You had already answered the questionnaire. Your first answers stand.")
    PAY_TO_SAVED = gettext_lazy("Your payment details are saved.")

    def added_to(self, path: str) -> str:
        return f"{path}?{self.name.lower()}"


def outcome_in(request: HttpRequest) -> Outcome | None:
    return next(filter(None, (Outcome.__members__.get(name.upper()) for name in request.GET)), None)
