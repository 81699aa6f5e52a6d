from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce

from collection.models import Assignment, Inference, Response, Study, Worker


class Ruling(models.Model):
    """A reviewer's standing word on an inference, which outranks the votes."""

    inference = models.OneToOneField(Inference, models.CASCADE, related_name="ruling")
    keep = models.BooleanField()

    def __str__(self) -> str:
        return "Kept by a reviewer" if self.keep else "Dropped by a reviewer"


class Removal(models.Model):
    """Keeps a harmful or useless response out of the data set. Its vote still counts."""

    response = models.OneToOneField(Response, models.CASCADE, related_name="removal")

    def __str__(self) -> str:
        return "Dropped"


class SpotCheck(models.Model):
    """A response drawn for the in-house check, and the reviewer's two answers."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="spot_checks")
    response = models.OneToOneField(Response, models.CASCADE, related_name="spot_check")
    sensible = models.BooleanField(null=True, blank=True)
    based_on_inference = models.BooleanField(null=True, blank=True)
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True)
    drawn_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(sensible__isnull=True, based_on_inference__isnull=True)
                | Q(sensible__isnull=False, based_on_inference__isnull=False),
                name="spot_check_is_answered_whole",
            )
        ]

    def __str__(self) -> str:
        return f"Spot check {self.pk}"


class Flag(models.Model):
    """A machine's reason for a person to look at one answer, or at a whole assignment. It decides nothing."""

    class Kind(models.TextChoices):
        ABUSIVE = "abusive", "Abusive language"
        UNRELATED = "unrelated", "Unrelated response"
        DUPLICATE = "duplicate", "Near-duplicate"
        RESTATES = "restates", "Restates the dialogue"
        PARAPHRASES = "paraphrases", "Paraphrases its inference"
        FAST = "fast", "Implausible speed"
        PASTE = "paste", "Large paste"

    class State(models.TextChoices):
        OPEN = "open"
        DISMISSED = "dismissed"
        UPHELD = "upheld"
        DROPPED = "dropped", "Upheld, and the work dropped"

    study = models.ForeignKey(Study, models.CASCADE, related_name="flags")
    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="flags")
    inference = models.ForeignKey(Inference, models.CASCADE, null=True, blank=True, related_name="flags")
    response = models.ForeignKey(Response, models.CASCADE, null=True, blank=True, related_name="flags")
    kind = models.CharField(max_length=12, choices=Kind)
    reason = models.TextField()
    quoted_worker = models.ForeignKey(
        Worker,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="Whose text its reason quotes.",
    )
    priority = models.FloatField(help_text="From 0 to 1. The queue shows the highest first.")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "assignment",
                "kind",
                Coalesce("inference", 0),
                Coalesce("response", 0),
                name="one_flag_of_a_kind",
            )
        ]

    def __str__(self) -> str:
        return self.get_kind_display()


class Lease(models.Model):
    """Keeps an item of a review queue for the reviewer who has it open."""

    queue = models.CharField(max_length=50)
    item_id = models.BigIntegerField()
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "item_id"], name="one_reviewer_per_item")]

    def __str__(self) -> str:
        return f"{self.queue} {self.item_id}"


# Proxies give each review queue its own admin pages and permissions.


class ReviewedInference(Inference):
    class Meta:
        proxy = True
        verbose_name = "inference"


class ReviewedResponse(Response):
    class Meta:
        proxy = True
        verbose_name = "response"


class HeldWork(Assignment):
    class Meta:
        proxy = True
        verbose_name = verbose_name_plural = "held Stage 1 work"
