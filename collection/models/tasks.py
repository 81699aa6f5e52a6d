from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator, URLValidator
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Coalesce

from collection.lib.money import format_money
from collection.models.dialogues import Dialogue
from collection.models.rosters import Roster
from collection.models.studies import (
    RATING_STAGE,
    TASK_STAGES,
    Question,
    Study,
    Wording,
    new_key,
)

UNFINISHED = Q(counted__lt=F("places"), withdrawn=False)
SEEN = Q(assignments__isnull=False) | Q(hits__isnull=False)  # Anyone can preview a published HIT.


class Batch(models.Model):
    """One stage of a study, offered through one channel at one price."""

    class Status(models.TextChoices):
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    study = models.ForeignKey(Study, models.CASCADE, related_name="batches")
    stage = models.PositiveSmallIntegerField(choices=TASK_STAGES)
    channel = models.CharField(max_length=20, default="link")
    key = models.CharField(max_length=24, unique=True, default=new_key, editable=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)

    limit = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="Offer at most this many dialogues, as for a pilot.",
    )
    fills_gaps = models.BooleanField(default=False, help_text="Ask only for what filtering left missing.")
    judgments_only = models.BooleanField(default=False, help_text="In Stage 2, ask for votes and no replies.")
    imported = models.BooleanField(
        default=False, help_text="Its work was done elsewhere, and loaded from a file."
    )
    invite_only = models.BooleanField(default=False, help_text="Only personal invite links work.")
    admit_roster = models.ForeignKey(
        Roster, models.PROTECT, null=True, blank=True, related_name="+", help_text="Only they may take part."
    )
    bar_roster = models.ForeignKey(
        Roster, models.PROTECT, null=True, blank=True, related_name="+", help_text="They may not take part."
    )
    round = models.PositiveSmallIntegerField(
        null=True, blank=True, help_text="The rating round that it offers."
    )
    instructions = models.ForeignKey(
        Wording,
        models.RESTRICT,
        null=True,
        blank=True,
        related_name="+",
        help_text="In place of the study's.",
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
    ask_payment = models.CharField(
        "ask how to pay",
        max_length=200,
        blank=True,
        help_text="What workers must give to be paid, such as “Your PayPal address”.",
    )
    created_at = models.DateTimeField(auto_now_add=True)
    unfilled_places = models.PositiveIntegerField(default=0, help_text="Those on offer when it was closed.")

    minutes_per_task = models.PositiveSmallIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(240)],
        help_text="How long a task usually takes.",
    )
    approve_after_hours = models.PositiveSmallIntegerField(
        default=48,
        validators=[MaxValueValidator(20 * 24)],
        help_text="Work that needs no one's attention is then approved by itself.",
    )
    countries = models.CharField(
        max_length=500,
        blank=True,
        help_text="Where workers must live, such as US,GB.",
    )
    min_approval_rate = models.PositiveSmallIntegerField(
        default=95,
        validators=[MaxValueValidator(100)],
        help_text="The percentage of their past work approved.",
    )
    min_approved = models.PositiveIntegerField(default=100, help_text="Their past submissions approved.")

    screeners = models.TextField(
        "filters",
        blank=True,
        max_length=5000,
        help_text="One on each line, by Prolific's names, such as Age=18-40 or Student Status=Yes.",
    )
    allowlist = models.TextField(
        blank=True, max_length=300_000, help_text="The ids of the only people who may take part."
    )
    exclude_studies = models.TextField(
        blank=True,
        max_length=5000,
        help_text="Earlier studies whose participants are left out, one on each line.",
    )
    devices = models.CharField(
        max_length=50, blank=True, help_text="Any of desktop,tablet,mobile. Empty for all."
    )
    content_warning = models.CharField(max_length=1000, blank=True, help_text="What may upset a participant.")
    title = models.CharField(max_length=200, blank=True, help_text="What participants see in their list.")
    description = models.TextField(blank=True, max_length=5000)
    visits_per_person = models.PositiveSmallIntegerField(
        default=1, validators=[MinValueValidator(1), MaxValueValidator(1000)]
    )
    draft = models.BooleanField(
        "keep it as a draft", default=False, help_text="Preview it on Prolific, and publish it later."
    )
    filters = models.JSONField(
        default=list, blank=True, help_text="Whom it recruits, in the platform's terms."
    )
    reading_minutes = models.PositiveSmallIntegerField(
        default=0, help_text="For consent and instructions, where the platform counts them."
    )

    platform_reward_cents = models.PositiveIntegerField(
        default=0, help_text="For one visit, if the reward was changed on the platform. Otherwise 0."
    )
    unit_fee_cents = models.PositiveIntegerField(default=0, help_text="The platform's fee for one visit.")
    committed_cents = models.PositiveIntegerField(
        default=0, help_text="The total that a researcher, or the budget, has allowed it."
    )
    lacks_cents = models.PositiveIntegerField(default=0, help_text="What its platform needs beyond that.")
    ended = models.BooleanField(
        default=False, help_text="It is closed, and its platform will send no more work."
    )
    settled = models.BooleanField(
        default=False, help_text="All of its work is in and decided, and its platform offers none."
    )
    needs_reconciling = models.BooleanField(
        default=False, help_text="It was restored, and its platform may have paid more than the ledger shows."
    )

    platform_id = models.CharField(max_length=64, blank=True, help_text="Its HIT type or Prolific study.")
    paused_on_platform = models.BooleanField(default=False)
    stopped_on_platform = models.BooleanField(default=False)
    places_refilled = models.PositiveIntegerField(
        default=0, help_text="How many submissions had freed a place when its study was last seen recruiting."
    )
    admit_group = models.CharField(
        max_length=64, blank=True, help_text="The platform's group that follows the admitting roster."
    )
    bar_group = models.CharField(
        max_length=64, blank=True, help_text="The platform's group that follows the barring roster."
    )
    groups_hash = models.CharField(
        max_length=64, blank=True, help_text="Of the ids that those two groups were last given."
    )
    messages_read_at = models.DateTimeField(null=True, blank=True)
    followed_up_at = models.DateTimeField(
        null=True, blank=True, help_text="When its messages were last asked for, even if in vain."
    )
    follow_up_problem = models.TextField(blank=True, help_text="What went wrong then.")
    no_consent_code = models.CharField(max_length=20, blank=True)
    due_at = models.DateTimeField(null=True, blank=True, db_index=True, help_text="Its next platform job.")
    failures = models.PositiveSmallIntegerField(default=0, help_text="Passing failures in a row.")
    warning = models.TextField(blank=True, help_text="What held up its last job.")
    unread_reply = models.TextField(blank=True, help_text="What its last job couldn't read.")
    stop_reason = models.TextField(blank=True, help_text="A lasting failure, which a person must mend.")

    class Meta:
        verbose_name_plural = "batches"
        constraints = [
            models.CheckConstraint(condition=Q(room__lte=F("capacity")), name="room_fits_capacity")
        ]

    def __str__(self) -> str:
        return f"Batch {self.pk} ({self.label}, {self.source})"

    @property
    def label(self) -> str:
        if self.round:
            return f"Rating round {self.round}"
        if self.judgments_only:
            return "Stage 2 judgments"
        return f"{self.get_stage_display()} gaps" if self.fills_gaps else self.get_stage_display()

    @property
    def source(self) -> str:
        return "loaded" if self.imported else self.channel

    def remember(self, **changes: object) -> None:
        """Stores these fields alone, and only if one has changed."""
        if any(getattr(self, name) != value for name, value in changes.items()):
            vars(self).update(changes)
            self.save(update_fields=list(changes))

    def reward_for(self, tasks: int) -> int:
        """The cents that this many tasks earn. A share of a visit's changed reward is rounded up."""
        if self.platform_reward_cents:
            return -(-self.platform_reward_cents * tasks // (self.tasks_per_visit or 1))
        return self.reward_cents * tasks

    @property
    def reward(self) -> str:
        return format_money(self.reward_for(1), self.currency)

    @property
    def on_platform(self) -> bool:
        return self.channel != "link"

    @property
    def is_for_a_panel(self) -> bool:
        """Whether another site sends its workers by link, and credits them."""
        return bool(self.completion_code or self.return_url or self.id_parameter != "worker")

    @property
    def is_for_ratings(self) -> bool:
        return self.stage == RATING_STAGE

    @property
    def state(self) -> str:
        if self.stop_reason and self.status != self.Status.CLOSED:
            return "stopped"
        return "draft" if self.draft and self.status == self.Status.OPEN else self.status

    @property
    def unit_reward_cents(self) -> int:
        """A platform pays by the visit, and a link by the task."""
        return self.reward_for((self.tasks_per_visit or 1) if self.on_platform else 1)

    @property
    def unit_cost_cents(self) -> int:
        return self.unit_reward_cents + self.unit_fee_cents

    @property
    def unit_minutes(self) -> int:
        tasks = (self.tasks_per_visit or 1) if self.on_platform else 1
        return tasks * (self.minutes_per_task or 1) + self.reading_minutes

    @property
    def ends_visits(self) -> bool:
        """Whether a visit has a last page. Otherwise a worker can always come back for more."""
        return bool(self.tasks_per_visit or self.completion_code or self.return_url)


class Task(models.Model):
    """One dialogue in one stage, wanting `places` different workers. Without a batch it waits for one."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="tasks")
    dialogue = models.ForeignKey(Dialogue, models.CASCADE, related_name="tasks")
    stage = models.PositiveSmallIntegerField(choices=TASK_STAGES)
    batch = models.ForeignKey(Batch, models.SET_NULL, null=True, blank=True, related_name="tasks")
    source = models.OneToOneField(
        "Assignment",
        models.RESTRICT,
        null=True,
        blank=True,
        related_name="next_task",
        help_text="The Stage 1 work that a Stage 2 task shows.",
    )
    # A task that fills a gap asks only some of the questions.
    positions = models.JSONField(default=list, blank=True, help_text="Its questions; empty for all.")
    gap_number = models.PositiveSmallIntegerField(
        default=0, help_text="0 for a dialogue's first task. Those that fill its gaps count from 1."
    )
    round = models.PositiveSmallIntegerField(
        null=True, blank=True, help_text="The rating round that it is in."
    )
    part = models.PositiveIntegerField(default=0, help_text="Tells apart a round's tasks on one dialogue.")
    tops_up = models.ForeignKey(
        "self",
        models.RESTRICT,
        null=True,
        blank=True,
        related_name="top_ups",
        help_text="The Stage 2 task whose inferences it gets more responses for.",
    )
    places = models.PositiveSmallIntegerField()
    free_places = models.PositiveSmallIntegerField()
    counted = models.PositiveSmallIntegerField(default=0)
    withheld = models.PositiveSmallIntegerField(
        default=0, help_text="Reopened places that wait for money, or for surplus work to take them."
    )
    withdrawn = models.BooleanField(default=False, help_text="Its source no longer counts.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "dialogue",
                "stage",
                "gap_number",
                Coalesce("round", 0),
                "part",
                condition=Q(withdrawn=False, tops_up=None),
                name="one_task_of_a_kind_per_dialogue",
            ),
            models.CheckConstraint(
                condition=Q(places__gte=F("counted") + F("free_places") + F("withheld")),
                name="task_is_never_overfilled",
            ),
        ]
        indexes = [
            models.Index(
                fields=["batch", "free_places", "id"], condition=Q(free_places__gt=0), name="tasks_to_claim"
            ),
            models.Index(fields=["study", "stage", "batch"], condition=UNFINISHED, name="unfinished_tasks"),
            models.Index(fields=["batch"], condition=Q(withheld__gt=0), name="tasks_with_withheld_places"),
        ]

    def __str__(self) -> str:
        return f"{self.get_stage_display()} task {self.pk}"

    @property
    def first_task_id(self) -> int:
        """A task and its top-ups are one task to a worker, who may do it once."""
        return self.tops_up_id or self.pk

    @property
    def shown_work_id(self) -> int:
        """The Stage 1 assignment whose inferences it shows, or 0."""
        return (self.tops_up or self).source_id or 0

    def asks(self, question: Question) -> bool:
        return not self.positions or question.position in self.positions
