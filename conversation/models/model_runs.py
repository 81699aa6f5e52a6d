from django.db import models

from conversation.models.setups import Setup


class ModelRun(models.Model):
    """The calls to models for one batch's talks: their cap, and what has stopped them."""

    class Stop(models.TextChoices):
        NONE = "", "Running"
        UNTRIED = "untried", "Each model has yet to answer a trial"
        FAILING = "failing", "A model fails"
        CAP = "cap", "The cap is used up"
        RESTORED = "restored", "It was restored from a backup"

    setup = models.OneToOneField(Setup, models.CASCADE, related_name="model_run")
    cap = models.PositiveBigIntegerField(
        null=True,
        blank=True,
        help_text="In cents, or in tokens if no price is known. Local models have none.",
    )
    scene_bytes = models.PositiveIntegerField(
        default=0, help_text="The most that a topic, a situation and the questions add to one prompt."
    )
    stop = models.CharField(max_length=10, choices=Stop, blank=True)
    problem = models.TextField(blank=True, help_text="Why a model fails, for the researcher.")
    tried_at = models.DateTimeField(null=True, blank=True, help_text="Earlier failures count no more.")
    thinking_aloud = models.JSONField(
        default=list, blank=True, help_text="The numbers of the partners whose text starts with reasoning."
    )
    left_out = models.JSONField(
        default=dict, blank=True, help_text="For each model, the settings that its endpoint refuses."
    )

    def __str__(self) -> str:
        return f"Models of {self.setup.batch}"
