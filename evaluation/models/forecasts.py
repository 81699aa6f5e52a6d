from django.db import models

from collection.models import Dialogue
from evaluation.models.rounds import Round


class Forecaster(models.Model):
    """How well a speaker's next act could be told from their message. The classifier itself isn't kept."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="forecasters")
    speaker = models.CharField(max_length=100)
    labeller = models.CharField(max_length=200, default="")
    criterion = models.CharField(max_length=30, blank=True, help_text="Empty for the classes of acts.")
    result = models.JSONField()
    exported = models.JSONField(
        default=list, blank=True, help_text="Hashes of the prompts that it chose for benchmark files."
    )

    def __str__(self) -> str:
        return f"Forecaster of {self.speaker}"


class Forecast(models.Model):
    """The class of act that is expected to follow a dialogue's prompt."""

    dialogue = models.OneToOneField(Dialogue, models.CASCADE, related_name="forecast")
    label = models.CharField(max_length=100)
    probability = models.FloatField(null=True, blank=True)

    def __str__(self) -> str:
        return self.label
