from django.db import models

from collection.models import Batch, Study
from collection.models.ordered_json import OrderedJSONField

TALK_STAGE = 4
PERSON = "person"


class About(models.TextChoices):
    """Whom a private answer is about."""

    OTHER = "other"
    SELF = "self"
    BOTH = "both", "The situation that both are in"


class Setup(models.Model):
    """How one batch's talks run. It has its own copies of the questions and the rubric."""

    batch = models.OneToOneField(Batch, models.CASCADE, related_name="talk_setup")
    with_model = models.BooleanField(default=False, help_text="A model takes the second side.")
    turns = models.PositiveSmallIntegerField(help_text="For each side.")
    ask_before = models.JSONField(default=list, help_text="The turns before which both answer in private.")
    questions = models.JSONField(default=list, help_text="The fields of each `PrivateQuestion`.")
    rubric = models.JSONField(default=dict, blank=True)
    roles = models.JSONField(default=list, blank=True, help_text="For each side, if not the dialogue's own.")
    situations = models.JSONField(default=list, blank=True, help_text="What each side alone reads.")
    turn_minutes = models.PositiveSmallIntegerField(default=3)
    wait_minutes = models.PositiveSmallIntegerField(default=0, help_text="The longest wait for a partner.")
    wait_cents = models.PositiveIntegerField(
        default=0, help_text="The bonus for a whole wait. A platform's reward includes it instead."
    )

    def __str__(self) -> str:
        return f"Conversations of {self.batch}"

    @property
    def people(self) -> int:
        """How many workers one talk takes."""
        return 1 if self.with_model else 2


class Partner(models.Model):
    """One condition: another person, or a model with its style and prompt."""

    class Style(models.TextChoices):
        PLAIN = "plain", "Replies at once"
        REFLECT = "reflect", "Writes its inferences first"

    study = models.ForeignKey(Study, models.CASCADE, related_name="partners", db_index=False)
    setup = models.ForeignKey(Setup, models.CASCADE, related_name="partners")
    number = models.PositiveIntegerField(help_text="Within its study, from 1. It is its tasks' `part`.")
    name = models.CharField(max_length=200, default=PERSON, help_text="What results call it.")
    model = models.CharField(max_length=500, blank=True)
    local = models.BooleanField(default=False, help_text="The model runs here, and not at the endpoint.")
    price = models.CharField(max_length=40, blank=True, help_text="Of a million tokens, like 3/15 USD.")
    style = models.CharField(max_length=10, choices=Style, blank=True)
    prompt = models.TextField(blank=True, help_text="The researcher's own instructions to the model.")
    settings = OrderedJSONField(default=dict, blank=True, help_text="Sent with each call.")

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="partner_number_is_unique")]

    def __str__(self) -> str:
        return self.name
