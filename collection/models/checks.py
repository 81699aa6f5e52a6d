from django.db import models
from django.db.models import Q

from collection.models.studies import Question, Study


class PlantedCheck(models.Model):
    """An extra item with a known answer, which some tasks show among their own."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="planted_checks")
    inference = models.OneToOneField(
        "Inference",
        models.CASCADE,
        null=True,
        blank=True,
        related_name="planted_check",
        help_text="Stage 2 shows it with other dialogues, which it doesn't fit.",
    )
    question = models.ForeignKey(
        Question,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text="Stage 2 shows its text as an answer to this.",
    )
    rubric = models.CharField(max_length=50, blank=True, help_text="The rounds that show its text.")
    text = models.TextField(blank=True)
    answers = models.JSONField(default=dict, blank=True, help_text="The right one for each criterion.")
    retired = models.BooleanField(default=False, help_text="Most workers missed it, so no miss counts.")
    removed = models.BooleanField(default=False, help_text="A researcher took it out of the settings.")

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(inference__isnull=False, question__isnull=True, rubric="")
                | Q(inference__isnull=True, question__isnull=False, rubric="")
                | Q(~Q(rubric=""), inference__isnull=True, question__isnull=True),
                name="check_is_of_one_kind",
            ),
            models.UniqueConstraint(fields=["question", "text"], name="spare_check_is_stocked_once"),
        ]

    def __str__(self) -> str:
        return f"Planted check {self.pk}"
