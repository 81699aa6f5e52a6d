from django.conf import settings
from django.contrib.contenttypes.fields import GenericForeignKey
from django.contrib.contenttypes.models import ContentType
from django.db import models

from collection.models.studies import Study


class Decision(models.Model):
    """Who decided what, when and why. Undoing a decision adds a row."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="decisions")
    actor = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, help_text="Empty for a command."
    )
    action = models.CharField(max_length=100)
    reason = models.TextField(blank=True)
    subject_type = models.ForeignKey(ContentType, models.PROTECT, db_index=False)
    subject_id = models.BigIntegerField()
    subject = GenericForeignKey("subject_type", "subject_id")
    made_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["subject_type", "subject_id"], name="decisions_by_subject")]

    def __str__(self) -> str:
        return self.action


class Receipt(models.Model):
    """The answer that an admin form got, kept so that sending the form again doesn't act again."""

    key = models.CharField(max_length=64, unique=True)
    location = models.TextField(blank=True)
    json = models.TextField(blank=True)
    messages = models.JSONField(default=list, help_text="Pairs of a level and HTML.")
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return self.key


class Scrub(models.Model):
    """Says that rows were erased whose bytes may still be in files. The row goes once they aren't."""

    steps_done = models.JSONField(default=list, blank=True)

    def __str__(self) -> str:
        return f"Scrub {self.pk}"
