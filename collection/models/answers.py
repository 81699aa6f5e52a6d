from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext as _

from collection.lib.languages import speaking
from collection.models.dialogues import Dialogue
from collection.models.studies import Question
from collection.models.work import Assignment, Worker


class Inference(models.Model):
    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="inferences", db_index=False)
    dialogue = models.ForeignKey(Dialogue, models.RESTRICT, related_name="inferences")
    # An index would tempt SQLite to read the whole study for each page of an export.
    question = models.ForeignKey(Question, models.RESTRICT, related_name="inferences", db_index=False)
    text = models.TextField()
    # Tallies of counted responses, kept by the stage so that no list has to count them.
    yes_votes = models.PositiveSmallIntegerField(default=0)
    no_votes = models.PositiveSmallIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["assignment", "question"], name="one_answer_per_question")
        ]

    def __str__(self) -> str:
        return self.text

    @property
    def question_text(self) -> str:
        return self.question.asked_in(self.dialogue)


class Response(models.Model):
    """A vote on an inference, and a reply: to that inference, or after a no, to the worker's replacement."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="responses", db_index=False)
    inference = models.ForeignKey(Inference, models.RESTRICT, related_name="responses")
    plausible = models.BooleanField()
    replacement = models.TextField(blank=True)
    text = models.TextField()
    lot = models.BigIntegerField(db_index=True, help_text="Its seeded place in random samples.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["assignment", "inference"], name="one_vote_per_inference"),
            models.CheckConstraint(
                condition=Q(plausible=True, replacement="") | Q(~Q(replacement=""), plausible=False),
                name="only_an_objection_has_a_replacement",
            ),
        ]

    def __str__(self) -> str:
        return self.text

    @property
    def basis(self) -> str:
        """The inference that the reply builds on."""
        return self.replacement or self.inference.text


class Feedback(models.Model):
    """A reviewer's words on one answer. The worker sees them until they submit another task."""

    worker = models.ForeignKey(Worker, models.CASCADE, related_name="feedback")
    question = models.TextField()
    quoted_worker = models.ForeignKey(
        Worker,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="Whose text its question quotes.",
    )
    answer = models.TextField()
    text = models.TextField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT)
    sent_at = models.DateTimeField(auto_now_add=True)
    seen_at = models.DateTimeField(null=True, blank=True)
    message_waits_until = models.DateTimeField(
        null=True, blank=True, help_text="A platform's message can't be recalled, so it leaves time to undo."
    )

    def __str__(self) -> str:
        return self.text

    @property
    def progress(self) -> str:
        """How far the feedback has got, in a few words for a reviewer."""
        if self.seen_at:
            return "seen"
        if not hasattr(self, "notice"):
            return "not yet seen"
        states = self.notice.State
        if self.notice.state == states.DONE:
            return "delivered as a message"
        if self.notice.state in {states.REFUSED, states.CANCELLED}:
            return "its message was not delivered"
        return "its message may have arrived" if self.has_left else "its message has not gone yet"

    @property
    def has_left(self) -> bool:
        """Whether the worker has seen the feedback, or a platform may have delivered it."""
        if self.seen_at or not hasattr(self, "notice"):
            return bool(self.seen_at)
        states = self.notice.State
        return self.notice.state in {states.SENDING, states.DONE, states.UNKNOWN}

    @property
    def as_message(self) -> str:
        with speaking(self.worker.study.language):
            you_wrote = _("You wrote:")
        return f"{self.question}\n{you_wrote} {self.answer}\n\n{self.text}".lstrip()
