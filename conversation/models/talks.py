from functools import cached_property

from django.db import models
from django.db.models import Q
from django.utils import timezone

from collection.models import Assignment, Dialogue, Study, Task, Visit, Worker
from conversation.models.setups import About, Partner, Setup

MODEL_SIDE = 1


def utterance_number(turn: int, side: int) -> int:
    """Turns and utterances count from 1, and side 0 speaks first in each turn."""
    return 2 * turn - 1 + side


class Talk(models.Model):
    """One live conversation. Side 0 speaks first, and the sides then take turns."""

    class Ending(models.TextChoices):
        NOT_YET = "", "Under way"
        FINISHED = "finished"
        LEFT = "left", "Someone left"
        IDLE = "idle", "Someone stopped replying"
        REPORTED = "reported", "Someone reported abuse"
        MODEL_FAILED = "model_failed", "The model failed"
        OUT_OF_TIME = "out_of_time", "Time ran out"
        ELSEWHERE = "elsewhere", "Went on in the study that was copied"

    # Nobody here knows how these end, so they count neither as finished nor as broken off.
    UNENDED = [Ending.NOT_YET, Ending.ELSEWHERE]

    study = models.ForeignKey(Study, models.CASCADE, related_name="talks")
    setup = models.ForeignKey(Setup, models.RESTRICT, related_name="talks")
    partner = models.ForeignKey(Partner, models.RESTRICT, related_name="talks")
    task = models.OneToOneField(Task, models.RESTRICT, related_name="talk")
    dialogue = models.OneToOneField(
        Dialogue, models.SET_NULL, null=True, blank=True, related_name="talk", help_text="What it became."
    )
    became_dialogue = models.BooleanField(default=False, help_text="A deleted one is not made again.")
    # What its sides were shown, as it was then.
    topic = models.TextField()
    roles = models.JSONField()
    situations = models.JSONField()

    said = models.PositiveSmallIntegerField(default=0, help_text="Its utterances so far.")
    ending = models.CharField(max_length=15, choices=Ending, blank=True)
    failure = models.TextField(blank=True, help_text="Why the model failed, for the researcher.")
    started_at = models.DateTimeField()
    deadline = models.DateTimeField(help_text="For the side that it waits for.")
    is_in_overtime = models.BooleanField(default=False, help_text="The deadline was put off for typing.")
    closes_at = models.DateTimeField(help_text="When the time allowed for all of it is over.")
    checked_at = models.DateTimeField(help_text="When the server last looked at it. A gap is an outage.")
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(ending="", ended_at=None) | Q(~Q(ending=""), ended_at__isnull=False),
                name="ended_talk_says_why",
            )
        ]
        indexes = [models.Index(fields=["deadline"], condition=Q(ending=""), name="talks_under_way")]

    def __str__(self) -> str:
        return f"Conversation {self.number}"

    @cached_property
    def number(self) -> int:
        """Its place in its study, from 1. Unlike its key, that is the same in a copy of the study."""
        return Talk.objects.filter(study=self.study_id, pk__lte=self.pk).count()

    @property
    def next_side(self) -> int:
        return self.said % 2

    @property
    def turn(self) -> int:
        """The turn that the sides are at, from 1. Each side speaks once in it."""
        return self.said // 2 + 1

    @property
    def awaits_model(self) -> bool:
        return not self.ending and self.setup.with_model and self.next_side == MODEL_SIDE


class Seat(models.Model):
    """One person's way through one talk: the wait, their side of it, and the last page."""

    class State(models.TextChoices):
        WAITING = "waiting"
        TALKING = "talking"
        ENDED = "ended", "On the last page"
        CLOSED = "closed"

    class Outcome(models.TextChoices):
        """How it ended for this person."""

        NOT_YET = "", "Under way"
        NO_PARTNER = "no_partner", "Nobody came"
        STOPPED_WAITING = "stopped_waiting"
        FINISHED = "finished"
        LEFT = "left"
        IDLE = "idle", "Stopped replying"
        PARTNER_LEFT = "partner_left", "Was left by their partner"
        REPORTED = "reported", "Reported abuse"
        MODEL_FAILED = "model_failed", "The model failed"
        OUT_OF_TIME = "out_of_time", "Time ran out"

    LIVE = [State.WAITING, State.TALKING]
    BROKE_OFF = [Outcome.LEFT, Outcome.IDLE]

    setup = models.ForeignKey(Setup, models.RESTRICT, related_name="seats")
    visit = models.ForeignKey(Visit, models.CASCADE, related_name="seats")
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="seats")
    talk = models.ForeignKey(Talk, models.CASCADE, null=True, blank=True, related_name="seats")
    assignment = models.OneToOneField(Assignment, models.CASCADE, null=True, blank=True, related_name="seat")
    side = models.PositiveSmallIntegerField(default=0)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    outcome = models.CharField(max_length=15, choices=Outcome, blank=True)

    joined_at = models.DateTimeField()
    waits_until = models.DateTimeField()
    seen_at = models.DateTimeField(null=True, blank=True, help_text="Their last sign of life while waiting.")
    checked_at = models.DateTimeField(
        default=timezone.now, help_text="When the server last looked at their wait. A gap is an outage."
    )
    browser = models.CharField(max_length=16, blank=True, help_text="A hash that one browser's guests share.")
    waited_seconds = models.PositiveIntegerField(default=0)
    wait_cents = models.PositiveIntegerField(
        default=0, help_text="Set aside for the wait, and from its end what it earned."
    )
    has_arrived = models.BooleanField(default=False, help_text="They have seen the talk's page.")
    answered_turn = models.PositiveSmallIntegerField(
        default=0, help_text="The last turn before which they answered in private."
    )
    draft = models.JSONField(default=dict, blank=True)
    ratings = models.JSONField(null=True, blank=True, help_text="Their answers to the rubric, by key.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["worker"], condition=Q(state__in=["waiting", "talking"]), name="one_seat_at_a_time"
            ),
            models.UniqueConstraint(fields=["talk", "side"], name="one_person_per_side"),
            models.UniqueConstraint(fields=["talk", "worker"], name="nobody_talks_to_themselves"),
        ]
        indexes = [models.Index(fields=["setup"], condition=Q(state="waiting"), name="waiting_room")]

    def __str__(self) -> str:
        return f"Seat {self.pk}"


class Utterance(models.Model):
    """What one side said in one turn."""

    talk = models.ForeignKey(Talk, models.CASCADE, related_name="utterances", db_index=False)
    number = models.PositiveSmallIntegerField(help_text="Among both sides', from 1.")
    seat = models.ForeignKey(
        Seat, models.CASCADE, null=True, blank=True, related_name="utterances", help_text="None for a model."
    )
    text = models.TextField()
    sent_at = models.DateTimeField()

    class Meta:
        ordering = ["talk_id", "number"]
        constraints = [models.UniqueConstraint(fields=["talk", "number"], name="utterance_is_stored_once")]

    def __str__(self) -> str:
        return self.text

    @property
    def side(self) -> int:
        return (self.number - 1) % 2

    @property
    def turn(self) -> int:
        return (self.number + 1) // 2


class PrivateAnswer(models.Model):
    """An inference that one side wrote before one of its turns. The other side never sees it."""

    talk = models.ForeignKey(Talk, models.CASCADE, related_name="answers", db_index=False)
    side = models.PositiveSmallIntegerField()
    seat = models.ForeignKey(
        Seat, models.CASCADE, null=True, blank=True, related_name="answers", help_text="None for a model."
    )
    turn = models.PositiveSmallIntegerField()
    position = models.PositiveSmallIntegerField(help_text="Of the study's question.")
    about = models.CharField(max_length=5, choices=About)
    text = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["talk", "turn", "side", "position", "about"], name="private_answer_is_stored_once"
            )
        ]

    def __str__(self) -> str:
        return self.text
