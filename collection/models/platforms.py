"""What we remember of things that exist on a platform."""

from django.db import models
from django.db.models import F, Q

from collection.models.studies import StageNumber, Study, new_key
from collection.models.tasks import Batch, Task


class Hit(models.Model):
    """A task on MTurk. The row is written before the call, so its token survives a lost reply."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="hits")
    task = models.ForeignKey(Task, models.RESTRICT, related_name="hits")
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
    stage = models.PositiveSmallIntegerField(choices=StageNumber)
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
