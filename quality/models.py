from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce

from collection.models import Assignment, Feedback, Inference, Response, Study, Worker
from collection.models.decisions import Ground

ERASED_QUOTATION = "It quoted a worker's text, which has since been erased."
# The uses of a model's draft that leave its words in the inference.
KEEPS_DRAFT = [Inference.DraftUse.ACCEPTED, Inference.DraftUse.EDITED]


class Ruling(models.Model):
    """A reviewer's standing word on an inference, which outranks the votes."""

    inference = models.OneToOneField(Inference, models.CASCADE, related_name="ruling")
    keep = models.BooleanField()

    def __str__(self) -> str:
        return "Kept by a reviewer" if self.keep else "Dropped by a reviewer"


class Removal(models.Model):
    """Keeps a harmful or useless response out of the data set. Its vote still counts."""

    response = models.OneToOneField(Response, models.CASCADE, related_name="removal")
    ground = models.CharField(max_length=20, choices=Ground, default=Ground.OTHER)

    def __str__(self) -> str:
        return f"Dropped ({self.get_ground_display()})"


class SpotCheck(models.Model):
    """A response drawn for the in-house check, and the reviewer's answers. A control's gets only one."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="spot_checks")
    response = models.OneToOneField(Response, models.CASCADE, related_name="spot_check")
    sensible = models.BooleanField(null=True, blank=True)
    based_on_inference = models.BooleanField(null=True, blank=True)
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True)
    drawn_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(sensible__isnull=False) | Q(based_on_inference__isnull=True),
                name="spot_check_is_answered_in_order",
            )
        ]

    def __str__(self) -> str:
        return f"Spot check {self.pk}"


class Flag(models.Model):
    """A reason for a person to look at one answer, or at a whole assignment. It decides nothing.

    Most come from a machine. A report's `reason` is what its `quoted_worker` wrote about their partner.
    """

    class Kind(models.TextChoices):
        ABUSIVE = "abusive", "Abusive language"
        UNRELATED = "unrelated", "Unrelated response"
        DUPLICATE = "duplicate", "Near-duplicate"
        RESTATES = "restates", "Restates the dialogue"
        PARAPHRASES = "paraphrases", "Paraphrases its inference"
        FAST = "fast", "Implausible speed"
        PASTE = "paste", "Large paste"
        SCRIPTED = "scripted", "Filled in by a script"
        CHATBOT = "chatbot", "A chatbot's stock phrase"
        COPIES = "copies", "Nearly copies a turn"
        REPORTED = "reported", "Reported by their partner"
        # A model has no assignment, so this is on the reporter's own, and is never held against them.
        MODEL_REPORTED = "model_report", "Report of a model"

    class State(models.TextChoices):
        OPEN = "open"
        DISMISSED = "dismissed"
        UPHELD = "upheld"
        DROPPED = "dropped", "Upheld, and the work dropped"

    # An excluded worker's work is out of the data set, so their flags need nobody unless it comes back.
    WAITING = Q(state=State.OPEN, assignment__worker__excluded=False)
    REPORTS = [Kind.REPORTED, Kind.MODEL_REPORTED]
    AGAINST_ITS_WORKER = ~Q(kind=Kind.MODEL_REPORTED)

    study = models.ForeignKey(Study, models.CASCADE, related_name="flags")
    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="flags")
    inference = models.ForeignKey(Inference, models.CASCADE, null=True, blank=True, related_name="flags")
    response = models.ForeignKey(Response, models.CASCADE, null=True, blank=True, related_name="flags")
    kind = models.CharField(max_length=12, choices=Kind)
    reason = models.TextField()
    quoted_worker = models.ForeignKey(
        Worker,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="Whose text its reason quotes.",
    )
    priority = models.FloatField(help_text="From 0 to 1. The queue shows the highest first.")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "assignment",
                "kind",
                Coalesce("inference", 0),
                Coalesce("response", 0),
                name="one_flag_of_a_kind",
            )
        ]

    def __str__(self) -> str:
        return self.get_kind_display()

    @property
    def target(self) -> tuple[int, int | None, int | None]:
        """The keys of what the flag is on. Flags with the same target are decided together."""
        return self.assignment_id, self.inference_id, self.response_id

    @property
    def is_report(self) -> bool:
        return self.kind in self.REPORTS

    @property
    def is_on_whole_task(self) -> bool:
        return not (self.inference_id or self.response_id)


class TaskScore(models.Model):
    """What the sentence model makes of one task's replies together. Concerns pool these over a worker."""

    assignment = models.OneToOneField(Assignment, models.CASCADE, primary_key=True, related_name="score")
    relatedness = models.FloatField(help_text="The mean of its replies'.")
    follows = models.FloatField(null=True, help_text="How well its replies match their own inferences.")

    def __str__(self) -> str:
        return f"Scores of assignment {self.pk}"


class Concern(models.Model):
    """A pattern over a worker's tasks that a person should look at. It decides nothing."""

    class Kind(models.TextChoices):
        IGNORES_INFERENCES = "ignores_inferences", "Replies don't follow their inferences"
        OFF_TOPIC = "off_topic", "Replies don't follow their dialogues"
        NEVER_VARIES = "never_varies", "Answers never vary"
        DISAGREES = "disagrees", "Disagrees with the others"
        REPEATS_TEXT = "repeats_text", "Uses the same text again and again"
        SHARES_TEXT = "shares_text", "Shares text with another worker"
        COPIES_TEXT = "copies_text", "Copies what the task shows"
        CHATBOT_TEXT = "chatbot_text", "Uses a chatbot's stock phrases"
        NOT_TYPED = "not_typed", "Text wasn't typed"
        TOO_FAST = "too_fast", "Impossible speed"
        FAILED_CHECKS = "failed_checks", "Misses planted checks"

    class State(models.TextChoices):
        OPEN = "open"
        DISMISSED = "dismissed"
        UPHELD = "upheld"

    STANDING = ~Q(state=State.DISMISSED)
    WAITING = Q(state=State.OPEN, worker__excluded=False)

    study = models.ForeignKey(Study, models.CASCADE, related_name="concerns")
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="concerns", db_index=False)
    kind = models.CharField(max_length=20, choices=Kind)
    evidence = models.TextField(help_text="It gives counts, and never quotes anyone.")
    work = models.JSONField(help_text="The assignments to read, most telling first.")
    priority = models.FloatField(help_text="From 0 to 1. The queue shows the highest first.")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    dismissed_up_to = models.BigIntegerField(
        default=0, help_text="Only later assignments can raise it again."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["worker", "kind"], name="one_concern_of_a_kind")]

    def __str__(self) -> str:
        return self.get_kind_display()


class Step(models.Model):
    """A reviewer's standing decision, with the state that it replaced. Undoing the decision deletes it."""

    class Kind(models.TextChoices):
        RULING = "ruling", "A ruling on an inference"
        REMOVAL = "removal", "Dropping or restoring a response"
        CHECK = "check", "Answering a spot check"
        WORK = "work", "Leaving a task out, or taking it back in"
        RELEASE = "release", "Releasing a task to Stage 2"
        FLAG = "flag", "Deciding on a flag"
        WORKER = "worker", "Deciding on a worker's flags together"
        CONCERN = "concern", "Deciding on a concern"

    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=10, choices=Kind)
    item_id = models.BigIntegerField()
    before = models.JSONField(null=True, blank=True)
    act = models.CharField(
        max_length=32, blank=True, help_text="A key that the steps of one decision on flags share."
    )
    flag = models.OneToOneField(
        Flag, models.SET_NULL, null=True, blank=True, related_name="drop", help_text="Whose drop this is."
    )
    feedback = models.OneToOneField(
        Feedback, models.SET_NULL, null=True, blank=True, related_name="+", help_text="What went with it."
    )

    class Meta:
        indexes = [models.Index(fields=["kind", "item_id"], name="steps_by_item")]

    def __str__(self) -> str:
        return self.get_kind_display()


class Lease(models.Model):
    """Keeps an item of a review queue for the reviewer who has it open."""

    queue = models.CharField(max_length=50)
    item_id = models.BigIntegerField()
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "item_id"], name="one_reviewer_per_item")]

    def __str__(self) -> str:
        return f"{self.queue} {self.item_id}"


# Proxies give each review queue its own admin pages and permissions.


class ReviewedInference(Inference):
    class Meta:
        proxy = True
        verbose_name = "inference"


class ReviewedResponse(Response):
    class Meta:
        proxy = True
        verbose_name = "response"


class FlaggedWorker(Worker):
    class Meta:
        proxy = True


class HeldWork(Assignment):
    """Stage 1 work that `hold_for_review` keeps from Stage 2. Stored permissions carry the class's name."""

    class Meta:
        proxy = True
        verbose_name = verbose_name_plural = "unreviewed Stage 1 work"
