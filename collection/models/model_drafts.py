from django.db import models

from collection.models.dialogues import Dialogue


class ModelDraft(models.Model):
    """A model's answers about a dialogue, which a Stage 1 worker starts from.

    It never changes once a worker has held its dialogue's task.
    """

    dialogue = models.ForeignKey(Dialogue, models.CASCADE, related_name="model_drafts", db_index=False)
    number = models.PositiveSmallIntegerField(
        help_text="Among its dialogue's, from 0. Each worker gets another."
    )
    model = models.CharField(max_length=200)
    answers = models.JSONField(help_text="By the question's position. Some may be missing.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dialogue", "number"], name="drafts_are_numbered")]

    def __str__(self) -> str:
        return f"Draft by {self.model}"
