import re
import secrets

from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower

from collection.lib.text import count_of
from collection.models.batches import Batch
from collection.models.stages import cohort_choices
from collection.models.studies import Study, Wording, condition_field

GUEST_ID = re.compile(r"guest-[0-9a-f]{20}")
CHECK_TRIES = 2  # At the comprehension check.


def new_pseudonym() -> str:
    return f"w-{secrets.token_hex(5)}"


class Worker(models.Model):
    """A person in one study. Without consent there is a row only if a platform wants them paid."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="workers", db_index=False)
    platform_id = models.CharField(max_length=128)
    pseudonym = models.CharField(max_length=20, default=new_pseudonym, editable=False)
    cohort = models.PositiveSmallIntegerField(
        choices=cohort_choices, null=True, blank=True, help_text="The stage of the first task that they saw."
    )
    condition = condition_field("The one that they were drawn into, for good.")
    draw_number = models.PositiveIntegerField(null=True, blank=True, help_text="Among the study's, from 1.")
    drawn_at = models.DateTimeField(null=True, blank=True)
    questionnaire = models.JSONField(
        null=True, blank=True, help_text="Their answers, once they have sent it."
    )
    consent = models.ForeignKey(Wording, models.RESTRICT, null=True, blank=True, related_name="+")
    consented_at = models.DateTimeField(null=True, blank=True)
    unidentified = models.BooleanField(
        default=False, help_text="Stands for people whom a loaded file doesn't name."
    )
    model = models.CharField(
        max_length=200, blank=True, help_text="Set where this row stands for a model, and no person."
    )
    is_rater = models.BooleanField(default=False)
    has_new_feedback = models.BooleanField(default=False)
    failed_checks = models.PositiveSmallIntegerField(default=0)
    last_failed_check = models.CharField(
        max_length=16, blank=True, help_text="A hash of that attempt, so that sending it again isn't another."
    )
    pay_to = models.CharField(max_length=200, blank=True, help_text="How they asked to be paid.")
    earlier_pay_to = models.CharField(
        max_length=200, blank=True, help_text="What they gave first, if it has been changed since."
    )
    blocked = models.BooleanField(default=False)
    held_back = models.BooleanField(default=False, help_text="They wait for a person to look at a concern.")
    excluded = models.BooleanField(default=False, help_text="None of their work counts.")
    decision_under_way = models.BooleanField(
        default=False, help_text="Their work is being left out, taken back in or erased, a step at a time."
    )
    erased_at = models.DateTimeField(null=True, blank=True)
    id_erased = models.BooleanField(default=False, help_text="Their id has been replaced by a hash.")

    class Meta:
        constraints = [
            # Not per channel: one id that comes by two routes must stay in one cohort.
            models.UniqueConstraint(fields=["study", "platform_id"], name="one_worker_per_id"),
            models.UniqueConstraint(fields=["study", "pseudonym"], name="pseudonym_is_unique"),
            models.UniqueConstraint(
                fields=["study", "draw_number"],
                condition=Q(draw_number__isnull=False),
                name="draws_take_turns",
            ),
        ]
        indexes = [
            models.Index(fields=["id"], condition=Q(decision_under_way=True), name="decisions_under_way"),
            models.Index("study", Lower("platform_id"), name="workers_by_id_in_any_case"),
        ]

    def __str__(self) -> str:
        return self.pseudonym

    @property
    def is_guest(self) -> bool:
        return bool(GUEST_ID.fullmatch(self.platform_id))

    @property
    def masked_pay_to(self) -> str:
        """Shows enough of the pay details for their owner to know them, and too little for anyone else."""
        shown = min(2, len(self.pay_to) // 6)
        return self.pay_to and f"{self.pay_to[:shown]}••••••{self.pay_to[len(self.pay_to) - shown :]}"


class Invitation(models.Model):
    """A name that only its personal link may use."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="invitations", db_index=False)
    name_hash = models.CharField(max_length=40)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "name_hash"], name="name_is_invited_once")]

    def __str__(self) -> str:
        return self.name_hash


class Visit(models.Model):
    """One sitting that is paid as a unit."""

    class State(models.TextChoices):
        UNVERIFIED = "unverified", "Not yet verified"
        UNCONFIRMED = "unconfirmed", "Unknown to the platform"
        WORKING = "working"
        SUBMITTED = "submitted"
        APPROVED = "approved"
        REJECTED = "rejected"
        ABANDONED = "abandoned", "Timed out"
        RETURNED = "returned", "Returned, which withdraws its work"

    NOT_VERIFIED = [State.UNVERIFIED, State.UNCONFIRMED]
    ENDED_UNPAID = [State.REJECTED, State.ABANDONED, State.RETURNED]

    class Attention(models.TextChoices):
        """Why a person must decide on a visit's pay. {done} stands for its number of tasks."""

        CUT_SHORT = "cut_short", "Submitted on the platform after {done}, without reaching the last page."
        LEFT_UNDONE = "left_undone", "Finished after {done}, and left others undone."
        UNPAID = "unpaid", "Unpaid, but its work ({done}) counts. Pay for it, or leave it out."
        LATE_WORK = (
            "late_work",
            "Work came in after the submission had ended unpaid. Pay for it, or leave it out.",
        )
        RETURN_REQUESTED = (
            "return_requested",
            "A return was requested. If it is ignored, the platform pays in the end.",
        )
        FLAG_UPHELD = "flag_upheld", "A reviewer upheld a flag on its work."
        EXCLUDED = "excluded", "Its work was flagged, and its worker has been excluded. Approve or reject it."
        REFUSED = (
            "refused",
            "The platform refused the decision. Its reason is with the visit's payments and notices.",
        )

    batch = models.ForeignKey(Batch, models.RESTRICT, related_name="visits")
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="visits", db_index=False)
    platform_id = models.CharField(max_length=128, blank=True)
    tasks_done = models.PositiveIntegerField(default=0)
    questionnaire_seconds = models.PositiveIntegerField(
        null=True, blank=True, help_text="Set on the visit in which its worker answered the questionnaire."
    )
    started_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    state = models.CharField(max_length=12, choices=State, default=State.WORKING)
    submitted_at = models.DateTimeField(null=True, blank=True, help_text="When the platform reported it.")
    attention_code = models.CharField(max_length=20, choices=Attention, blank=True)
    hit = models.ForeignKey("Hit", models.RESTRICT, null=True, blank=True, related_name="visits")
    submit_to = models.CharField(max_length=200, blank=True)
    awaits_end = models.BooleanField(
        default=False, help_text="It is under way on a platform where returning it would withdraw its work."
    )
    on_cohort_list = models.BooleanField(default=False)
    network = models.CharField(
        max_length=6, blank=True, help_text="A hash of where it came from, unless someone vouches for it."
    )

    class Meta:
        constraints = [
            # A platform may hand the same id to the next worker, so the id alone is no key.
            models.UniqueConstraint(
                fields=["worker", "batch", "platform_id"], condition=Q(hit=None), name="one_visit_per_arrival"
            ),
            models.UniqueConstraint(
                fields=["worker", "hit", "platform_id"], name="one_visit_per_hit_arrival"
            ),
        ]

    def __str__(self) -> str:
        return f"Visit {self.pk}"

    @property
    def attention(self) -> str:
        return self.get_attention_code_display().format(done=count_of(self.tasks_done, "task"))

    @property
    def has_ticket(self) -> bool:
        """Whether its HIT names no task. It then claims a place, as a link's visit does."""
        return self.hit is not None and self.hit.task_id is None

    @property
    def is_verified(self) -> bool:
        return self.state not in self.NOT_VERIFIED

    @property
    def is_live(self) -> bool:
        # MTurk gives the same ids again to a worker who accepts a HIT that they let run out.
        may_return = self.state == self.State.UNCONFIRMED and self.hit_id is not None
        return may_return or self.state in {self.State.UNVERIFIED, self.State.WORKING}

    @property
    def earned_cents(self) -> int:
        """What a platform's visit has earned: all of its reward once finished, or else its tasks' share."""
        if self.finished_at:
            return self.batch.unit_reward_cents
        return (
            self.tasks_done and self.batch.reward_for(self.tasks_done) + self.batch.questionnaire_share_cents
        )

    @property
    def has_met_quota(self) -> bool:
        quota = self.batch.terms.tasks_per_visit
        return quota is not None and self.tasks_done >= quota
