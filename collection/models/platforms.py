"""What we remember of things that exist on a platform."""

from django.db import models
from django.db.models import F, Q

from collection.models.batches import Batch, Remembering
from collection.models.stages import cohort_choices
from collection.models.studies import Study, new_key
from collection.models.tasks import Task


class PlatformState(Remembering, models.Model):
    """A batch's settings on its platform, and how far the two are in step. A link batch has none."""

    batch = models.OneToOneField(Batch, models.CASCADE, primary_key=True, related_name="platform_state")
    filters = models.JSONField(
        default=list, blank=True, help_text="Whom it recruits, in the platform's terms."
    )
    reading_minutes = models.PositiveSmallIntegerField(
        default=0, help_text="For consent and instructions, where the platform counts them."
    )
    completion_code = models.CharField(max_length=100, blank=True)
    no_consent_code = models.CharField(max_length=20, blank=True)

    platform_id = models.CharField(max_length=64, blank=True, help_text="Its HIT type or Prolific study.")
    is_draft = models.BooleanField(default=False, help_text="It stays unpublished until a person says.")
    paused_on_platform = models.BooleanField(default=False)
    stopped_on_platform = models.BooleanField(default=False)
    places_refilled = models.PositiveIntegerField(
        default=0, help_text="How many submissions had freed a place when its study was last seen recruiting."
    )
    admit_group = models.CharField(
        max_length=64, blank=True, help_text="The platform's group that follows the admitting roster."
    )
    bar_group = models.CharField(
        max_length=64, blank=True, help_text="The platform's group that follows the barring roster."
    )
    groups_hash = models.CharField(
        max_length=64, blank=True, help_text="Of the ids that those two groups were last given."
    )
    needs_reconciling = models.BooleanField(
        default=False, help_text="It was restored, and its platform may have paid more than the ledger shows."
    )

    messages_read_at = models.DateTimeField(null=True, blank=True)
    followed_up_at = models.DateTimeField(
        null=True, blank=True, help_text="When its messages were last asked for, even if in vain."
    )
    follow_up_problem = models.TextField(blank=True, help_text="What went wrong then.")
    due_at = models.DateTimeField(null=True, blank=True, db_index=True, help_text="Its next platform job.")
    failures = models.PositiveSmallIntegerField(default=0, help_text="Passing failures in a row.")
    warning = models.TextField(blank=True, help_text="What held up its last job.")
    unread_reply = models.TextField(blank=True, help_text="What its last job couldn't read.")
    stop_reason = models.TextField(blank=True, help_text="A lasting failure, which a person must mend.")

    def __str__(self) -> str:
        return str(self.batch)


class Hit(models.Model):
    """A task on MTurk, or a ticket for whichever task is its worker's next.

    The row is written before the call, so its token survives a lost reply.
    """

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="hits")
    task = models.ForeignKey(
        Task, models.RESTRICT, null=True, blank=True, related_name="hits", help_text="A ticket has none."
    )
    token = models.CharField(max_length=24, unique=True, default=new_key)
    platform_id = models.CharField(max_length=64, blank=True)
    wanted = models.PositiveSmallIntegerField(help_text="The assignments that it should have.")
    published = models.PositiveSmallIntegerField(default=0, help_text="Those that MTurk has confirmed.")
    submitted = models.PositiveSmallIntegerField(default=0)
    lapsed = models.BooleanField(default=False, help_text="It has expired, and nobody is at work on it.")
    expires_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(wanted__gte=F("published")), name="hit_knows_its_assignments")
        ]

    def __str__(self) -> str:
        return self.platform_id or self.token


class CohortList(models.Model):
    """The MTurk qualification or Prolific group that marks one stage's workers."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="cohort_lists")
    channel = models.CharField(max_length=20)
    stage = models.PositiveSmallIntegerField(choices=cohort_choices)
    platform_id = models.CharField(max_length=64)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "channel", "stage"], name="one_list_per_cohort")
        ]

    def __str__(self) -> str:
        return self.platform_id


class Heartbeat(models.Model):
    """When background work last ran by itself. There is one row."""

    at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Background work ran at {self.at}"


class Message(models.Model):
    """What a participant wrote to the researcher on the platform."""

    visit = models.ForeignKey("Visit", models.CASCADE, related_name="messages")
    platform_id = models.CharField(max_length=64)
    text = models.TextField()
    sent_at = models.DateTimeField()
    is_read = models.BooleanField(default=False)

    class Meta:
        ordering = ["sent_at"]
        constraints = [
            models.UniqueConstraint(fields=["visit", "platform_id"], name="message_is_stored_once")
        ]

    def __str__(self) -> str:
        return self.text
