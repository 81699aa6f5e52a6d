from django.conf import settings
from django.db import models
from django.db.models import Q

from collection.models import Assignment, Inference, Response, Study


class Ruling(models.Model):
    """A reviewer's standing word on an inference, which outranks the votes."""

    inference = models.OneToOneField(Inference, models.CASCADE, related_name="ruling")
    keep = models.BooleanField()

    def __str__(self) -> str:
        return "Kept by a reviewer" if self.keep else "Dropped by a reviewer"


class Removal(models.Model):
    """Keeps a harmful response out of the data set. Its vote still counts."""

    response = models.OneToOneField(Response, models.CASCADE, related_name="removal")

    def __str__(self) -> str:
        return "Dropped as harmful"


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
