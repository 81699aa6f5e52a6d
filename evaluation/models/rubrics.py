from pathlib import Path
from typing import Any

from django.db import models

from collection.lib.questions import Kind
from collection.models import Study
from collection.models.owned import Shared

RATERS = 3
MOST_RATERS = 20
SHIPPED_FILES = sorted((Path(__file__).parents[1] / "ratings" / "shipped_rubrics").glob("*.yaml"))


class Target(models.TextChoices):
    RESPONSE = "response", "A reply to the base turn"
    INFERENCE = "inference", "A kept inference"
    TURN = "turn", "Every turn of a dialogue"
    PAIR = "pair", "Two replies side by side"
    DIALOGUE = "dialogue", "A whole dialogue"
    CONTEXT = "context", "A dialogue up to its base turn"
    MATCH = "match", "A guess in a live conversation, beside the partner's own answer"


# A rubric with one of these targets is about the dialogue itself, and not about a line.
WHOLES = {Target.DIALOGUE, Target.CONTEXT}


class Rubric(Shared):
    SHIPPED = [path.stem for path in SHIPPED_FILES]

    name = models.SlugField(help_text="What rounds call it.")
    target = models.CharField(max_length=10, choices=Target, default=Target.RESPONSE, blank=True)
    introduction = models.TextField(blank=True, help_text="What raters read first, in Markdown.")
    raters = models.PositiveSmallIntegerField(
        default=RATERS,
        blank=True,
        help_text="How many people label each item, unless a round says otherwise.",
    )
    compares_with_original = models.BooleanField(
        default=False, help_text="Also gives Cohen's kappa between each system and the original reply."
    )
    shows_all = models.BooleanField(
        "show the share that passes all", default=True, help_text="Only where every yes is a good thing."
    )
    studies = models.ManyToManyField(
        Study, related_name="rubrics", editable=False, help_text="Their researchers may go on using it there."
    )

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.target, self.raters = self.target or Target.RESPONSE, self.raters or RATERS
        super().save(*args, **kwargs)


class Criterion(models.Model):
    Type = Kind

    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="criteria")
    key = models.CharField(max_length=30, help_text="Its name in the results, such as makes_sense.")
    question = models.CharField(max_length=200)
    type = models.CharField(
        max_length=10,
        choices=Kind,
        blank=True,
        help_text="Left empty, it is a choice if it has options, a scale if it has points, or yes or no.",
    )
    options = models.TextField(blank=True, help_text="One on each line, as `name` or `name: meaning`.")
    points = models.PositiveSmallIntegerField(
        null=True, blank=True, help_text="For a scale. It has 5 unless you say otherwise."
    )
    lowest = models.SmallIntegerField(default=1, help_text="A scale's first point.")
    low_label = models.CharField(max_length=100, blank=True)
    high_label = models.CharField(max_length=100, blank=True)
    optional = models.BooleanField(default=False, help_text="Free text may be left empty.")
    definition = models.TextField(blank=True)
    yes_example = models.CharField(max_length=300, blank=True)
    no_example = models.CharField(max_length=300, blank=True)

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "criteria"
        constraints = [models.UniqueConstraint(fields=["rubric", "key"], name="criterion_key_is_unique")]

    def __str__(self) -> str:
        return self.key
