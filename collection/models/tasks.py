import secrets

from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator, URLValidator
from django.db import models
from django.db.models import F, Q

from collection.models.dialogues import Dialogue
from collection.models.studies import Study
from collection.money import format_money

UNFINISHED = Q(counted__lt=F("places"))


class StageNumber(models.IntegerChoices):
    INFERENCES = 1, "Stage 1"
    RESPONSES = 2, "Stage 2"


def new_batch_key() -> str:
    return secrets.token_hex(12)


class Batch(models.Model):
    """One stage of a study, offered through one channel at one price."""

    class Status(models.TextChoices):
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    study = models.ForeignKey(Study, models.CASCADE, related_name="batches")
    stage = models.PositiveSmallIntegerField(choices=StageNumber)
    channel = models.CharField(max_length=20, default="link")
    key = models.CharField(max_length=24, unique=True, default=new_batch_key, editable=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)

    limit = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="Offer at most this many dialogues, as for a pilot.",
    )
    capacity = models.PositiveIntegerField(default=0, help_text="The tasks that it was launched for.")
    room = models.PositiveIntegerField(default=0, help_text="The tasks that it still waits for.")

    reward_cents = models.PositiveIntegerField(default=0, help_text="For one task.")
    currency = models.CharField(max_length=3, default="USD")
    hold_minutes = models.PositiveSmallIntegerField(
        default=30,
        validators=[MinValueValidator(1), MaxValueValidator(7 * 24 * 60)],
        help_text="How long a task is kept for the worker who took it.",
    )
    tasks_per_visit = models.PositiveSmallIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(1000)],
        help_text="End a worker's visit after this many tasks.",
    )
    id_parameter = models.CharField(
        max_length=50,
        default="worker",
        validators=[RegexValidator(r"^[\w.-]+\Z", "Use only letters, digits, dots, hyphens and _.")],
        help_text="The query parameter that carries the worker's id.",
    )
    completion_code = models.CharField(max_length=100, blank=True, help_text="Shown when a visit ends.")
    return_url = models.CharField(
        "return URL",
        max_length=1000,
        blank=True,
        validators=[URLValidator(["http", "https"])],
        help_text="Where workers go when a visit ends; {worker} stands for their id.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = "batches"
        constraints = [
            models.CheckConstraint(condition=Q(room__lte=F("capacity")), name="room_fits_capacity")
        ]

    def __str__(self) -> str:
        return f"Batch {self.pk} ({self.get_stage_display()}, {self.channel})"

    @property
    def reward(self) -> str:
        return format_money(self.reward_cents, self.currency)

    @property
    def ends_visits(self) -> bool:
        """Whether a visit has a last page. Otherwise a worker can always come back for more."""
        return bool(self.tasks_per_visit or self.completion_code or self.return_url)


class Task(models.Model):
    """One dialogue in one stage, wanting `places` different workers. Without a batch it waits for one."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="tasks")
    dialogue = models.ForeignKey(Dialogue, models.CASCADE, related_name="tasks", db_index=False)
    stage = models.PositiveSmallIntegerField(choices=StageNumber)
    batch = models.ForeignKey(Batch, models.SET_NULL, null=True, blank=True, related_name="tasks")
    source = models.OneToOneField(
        "Assignment",
        models.RESTRICT,
        null=True,
        blank=True,
        related_name="next_task",
        help_text="The Stage 1 work that a Stage 2 task shows.",
    )
    places = models.PositiveSmallIntegerField()
    free_places = models.PositiveSmallIntegerField()
    counted = models.PositiveSmallIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["dialogue", "stage"], name="one_task_per_dialogue_and_stage"),
            models.CheckConstraint(
                condition=Q(places__gte=F("counted") + F("free_places")), name="task_is_never_overfilled"
            ),
        ]
        indexes = [
            models.Index(
                fields=["batch", "free_places", "id"], condition=Q(free_places__gt=0), name="tasks_to_claim"
            ),
            models.Index(
                fields=["study", "stage", "id"], condition=Q(batch=None) & UNFINISHED, name="tasks_to_offer"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.get_stage_display()} task {self.pk}"
