"""What one person is shown of their talk. Nothing that is private to the other side is read here."""

from datetime import datetime
from enum import StrEnum, auto
from functools import cached_property

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from collection.models.dialogues import Turn, shown_name
from conversation.live.endings import has_said_all
from conversation.live.times import owes_answers
from conversation.models import Seat

Outcome = Seat.Outcome
HEADINGS = {
    Outcome.NO_PARTNER: gettext_lazy("Nobody came this time"),
    Outcome.STOPPED_WAITING: gettext_lazy("You have stopped waiting"),
    Outcome.FINISHED: gettext_lazy("The conversation is finished. Thank you!"),
    Outcome.LEFT: gettext_lazy("You have left the conversation"),
    Outcome.IDLE: gettext_lazy("Your time to reply ran out"),
    Outcome.PARTNER_LEFT: gettext_lazy("Your partner has left"),
    Outcome.REPORTED: gettext_lazy("Your report has ended the conversation"),
    Outcome.MODEL_FAILED: gettext_lazy("The model has stopped answering"),
    Outcome.OUT_OF_TIME: gettext_lazy("The time for this conversation is up"),
}


class Step(StrEnum):
    WAIT = auto()
    ANSWER = auto()
    SPEAK = auto()
    LISTEN = auto()
    END = auto()


class Screen:
    def __init__(self, seat: Seat) -> None:
        self.seat, self.talk = seat, seat.talk

    @cached_property
    def step(self) -> Step:
        if self.seat.state == Seat.State.WAITING:
            return Step.WAIT
        if self.seat.state != Seat.State.TALKING or not self.talk:
            return Step.END
        if owes_answers(self.talk, self.seat):
            return Step.ANSWER
        return Step.SPEAK if self.talk.next_side == self.seat.side else Step.LISTEN

    @property
    def version(self) -> str:
        """Changes whenever the page would."""
        return f"{self.step}-{self.talk.said if self.talk else 0}"

    @property
    def turn(self) -> int:
        return min(self.talk.turn, self.talk.setup.turns) if self.talk else 0

    @property
    def due_at(self) -> datetime | None:
        """When the time for this person's present step is over, if it is running."""
        if self.step == Step.WAIT:
            return self.seat.waits_until
        if self.talk and self.step != Step.END and self.talk.next_side == self.seat.side:
            return min(self.talk.deadline, self.talk.closes_at)
        return None

    @property
    def seconds_left(self) -> int | None:
        return max(0, int((self.due_at - timezone.now()).total_seconds())) if self.due_at else None

    @cached_property
    def names(self) -> list[str]:
        """Their own role, and their partner's."""
        roles = list(map(shown_name, self.talk.roles)) if self.talk else []
        return roles[::-1] if self.seat.side else roles

    @cached_property
    def turns(self) -> list[Turn]:
        if not (self.talk and self.talk.said):
            return []
        # Both sides answer on the same turns, so the second doesn't see the first's next one until then.
        shown = 2 * (self.talk.turn - 1) if self.step == Step.ANSWER else self.talk.said
        return [
            Turn(self.names[theirs := each.side != self.seat.side], each.text, theirs, each.number, 0)
            for each in self.talk.utterances.filter(number__lte=shown)
        ]

    @property
    def heading(self) -> str:
        match self.step:
            case Step.WAIT:
                return _("Waiting for a partner")
            case Step.ANSWER:
                return _("A few private questions")
            case Step.SPEAK:
                return _("Your turn")
            case Step.LISTEN:
                return _("Waiting for %(name)s") % {"name": self.names[1]}
        return str(HEADINGS[Outcome(self.seat.outcome)])

    @property
    def may_rate(self) -> bool:
        return self.step == Step.END and any(each.by_speaker for each in self.turns)

    @property
    def is_paid(self) -> bool:
        """Whether the whole reward is theirs. A platform pays it to someone whom nobody came for, too."""
        seat = self.seat
        is_stood_up = seat.outcome == Outcome.NO_PARTNER and seat.visit.batch.channel_traits.pays_visits
        return is_stood_up or (
            self.step == Step.END and bool(self.talk) and seat.outcome not in Seat.BROKE_OFF
        )

    @property
    def leaving_costs(self) -> bool:
        return self.talk is not None and self.step != Step.END and not has_said_all(self.talk, self.seat)
