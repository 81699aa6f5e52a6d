from collections.abc import Iterable
from datetime import timedelta

from django.db import models
from django.db.models import Q
from django.utils import timezone

from collection.models.checks import PlantedCheck
from collection.models.stages import REGISTERED
from collection.models.studies import Wording
from collection.models.tasks import Task
from collection.models.work import Visit, Worker

FIRST_HOLD = Q(status="held", network__gt="")
PAY_WITHOUT_A_PLACE = Q(status="expired", keeps_pay=True)
# How long after its time is up a paid link task is still sure to be paid.
GRACE = timedelta(minutes=10)


class Assignment(models.Model):
    """One worker's timed hold on one of a task's places, then their submitted work."""

    class Status(models.TextChoices):
        HELD = "held"
        EXPIRED = "expired"
        RETURNED = "returned"
        PENDING = "pending", "Awaiting the platform's word"
        VOID = "void", "Never confirmed"
        COUNTED = "counted"
        SURPLUS = "surplus"
        EXCLUDED = "excluded"
        WITHDRAWN = "withdrawn", "Paid, since its task was withdrawn"

    task = models.ForeignKey(Task, models.RESTRICT, related_name="assignments")
    first_task = models.ForeignKey(Task, models.RESTRICT, related_name="+", db_index=False)
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="assignments", db_index=False)
    visit = models.ForeignKey(Visit, models.CASCADE, related_name="assignments", db_index=False)
    instructions = models.ForeignKey(Wording, models.RESTRICT, related_name="+", db_index=False)
    status = models.CharField(max_length=12, choices=Status, default=Status.HELD)
    # MTurk hands out the places of a HIT that names a task, and nothing proves an arrival. So such work takes
    # a place of ours only once it is confirmed, and a forged arrival can't keep a real worker out.
    placed_by_platform = models.BooleanField(default=False)
    network = models.CharField(max_length=6, blank=True, help_text="Its visit's, if it was a first hold.")
    left_out_with_worker = models.BooleanField(
        default=False, help_text="It is excluded only because its worker is, and comes back if they do."
    )
    released = models.BooleanField(default=False, help_text="A reviewer let this work go on to Stage 2.")
    set_number = models.PositiveSmallIntegerField(
        default=0, help_text="Which of its dialogue's sets of inferences it is or fills, from 0."
    )
    model_draft_number = models.PositiveSmallIntegerField(
        null=True, blank=True, help_text="Which of its dialogue's model drafts its boxes started from."
    )
    draft = models.JSONField(default=dict, blank=True)
    draft_times = models.JSONField(
        default=dict, blank=True, help_text="When each box of the draft was last changed, in milliseconds."
    )
    keeps_pay = models.BooleanField(
        default=False, help_text="Its reward is set aside, with or without a place, until its grace ends."
    )
    answers_hash = models.CharField(
        max_length=16, blank=True, help_text="Tells the same submission, sent again, from a changed one."
    )
    started_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    submitted_at = models.DateTimeField(null=True, blank=True)
    seconds = models.PositiveIntegerField(default=0, help_text="Spent on it, over all of its holds.")
    largest_paste = models.PositiveIntegerField(default=0, help_text="In characters, as the browser reports.")
    writing = models.JSONField(
        default=dict, blank=True, help_text="For each box, counts of how its text was entered."
    )
    planted = models.ForeignKey(
        PlantedCheck, models.SET_NULL, null=True, blank=True, related_name="assignments", db_index=False
    )
    passed_check = models.BooleanField(null=True, blank=True, help_text="All that is kept of that answer.")
    comment = models.TextField(blank=True)
    awaits_sweep = models.BooleanField(default=False)
    # These two codes stop automatic approval.
    awaits_flags = models.BooleanField(default=False)
    has_open_flags = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["visit", "task"], name="visit_holds_a_task_once"),
            models.UniqueConstraint(
                fields=["worker", "first_task"],
                condition=Q(status="counted"),
                name="worker_counts_once_per_task",
            ),
            models.UniqueConstraint(
                fields=["worker"],
                condition=Q(status="held", placed_by_platform=False),
                name="one_hold_at_a_time",
            ),
            models.CheckConstraint(
                condition=Q(status__in=["held", "expired", "returned"], submitted_at__isnull=True)
                | Q(~Q(status__in=["held", "expired", "returned"]), submitted_at__isnull=False),
                name="submitted_work_stays_submitted",
            ),
        ]
        indexes = [
            models.Index(fields=["worker", "first_task"], name="work_by_worker"),
            models.Index(fields=["visit", "status"], name="work_by_visit_and_status"),
            models.Index(fields=["planted"], condition=Q(planted__isnull=False), name="work_with_a_check"),
            models.Index(fields=["expires_at"], condition=Q(status="held"), name="holds_by_expiry"),
            models.Index(fields=["expires_at"], condition=PAY_WITHOUT_A_PLACE, name="pay_without_a_place"),
            models.Index(fields=["network"], condition=FIRST_HOLD, name="first_holds"),
            models.Index(fields=["task"], condition=Q(status="surplus"), name="surplus_work"),
            models.Index(fields=["id"], condition=Q(awaits_sweep=True), name="work_to_sweep"),
            models.Index(fields=["id"], condition=Q(awaits_flags=True), name="work_to_flag"),
        ]

    def __str__(self) -> str:
        return f"Assignment {self.pk}"

    @property
    def other_answers(self) -> Iterable[tuple[str, str]]:
        return REGISTERED[self.task.stage].answers_in(self)

    @property
    def is_open(self) -> bool:
        """Whether the assignment is neither submitted nor returned. Its time may have run out."""
        return self.status in {self.Status.HELD, self.Status.EXPIRED}

    @property
    def seconds_left(self) -> int:
        if not (self.status == self.Status.HELD or self.keeps_pay):
            return 0
        return max(0, int((self.expires_at - timezone.now()).total_seconds()))
