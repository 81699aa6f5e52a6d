from contextvars import ContextVar
from typing import Any, NamedTuple

from django.db import models
from django.db.models import F, Max, Q

from collection.lib.errors import ReflectError
from collection.lib.money import format_money
from collection.models.channel_traits import LINK, TRAITS, ChannelTraits
from collection.models.custody import custody_field
from collection.models.rosters import Roster
from collection.models.stages import REGISTERED, StageTraits, stage_choices
from collection.models.studies import Study, Wording, new_key
from collection.models.terms import Terms, TermsField

# Pages name a batch by its number in its study. Elsewhere it goes by its id, which `--batch` takes.
ON_A_PAGE = ContextVar("on_a_page", default=False)


class TaskKind(NamedTuple):
    """What one batch can offer: a stage's first tasks, its smaller gap tasks, or one rating round's."""

    study_id: int
    stage: int
    fills_gaps: bool = False
    round: int | None = None

    @property
    def stage_label(self) -> str:
        return REGISTERED[self.stage].label

    @property
    def label(self) -> str:
        if self.round:
            return f"Rating round {self.round}"
        return f"{self.stage_label} gaps" if self.fills_gaps else self.stage_label


class Remembering:
    def remember(self: Any, **changes: object) -> None:
        """Stores these fields alone, and only if one has changed."""
        if any(getattr(self, name) != value for name, value in changes.items()):
            vars(self).update(changes)
            self.save(update_fields=list(changes))


class Batch(Remembering, models.Model):
    """One stage of a study, offered through one channel at one price."""

    class Status(models.TextChoices):
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    study = models.ForeignKey(Study, models.CASCADE, related_name="batches")
    number = models.PositiveIntegerField(editable=False, help_text="Within its study, from 1.")
    stage = models.PositiveSmallIntegerField(choices=stage_choices)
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
    key = models.CharField(max_length=24, unique=True, default=new_key, editable=False)
    imported = models.BooleanField(
        default=False, help_text="Its work was done elsewhere, and loaded from a file."
    )
    created_at = models.DateTimeField(auto_now_add=True)
    custody = custody_field()
    given_id = models.PositiveBigIntegerField(
        null=True, editable=False, help_text="In an unpacked study, the id that exports give it."
    )

    # What was asked, with the blanks filled in as the quote showed them.
    terms: Terms = TermsField(default=Terms.model_construct)  # type: ignore[assignment]
    # Copies of the terms that queries need. `BatchRequest.columns` gives them their values.
    channel = models.CharField(max_length=20, default=LINK)
    reward_cents = models.PositiveIntegerField(default=0, help_text="For one task.")
    fills_gaps = models.BooleanField(default=False, help_text="Ask only for what filtering left missing.")
    admit_roster = models.ForeignKey(
        Roster, models.PROTECT, null=True, blank=True, related_name="+", help_text="Only they may take part."
    )
    bar_roster = models.ForeignKey(
        Roster, models.PROTECT, null=True, blank=True, related_name="+", help_text="They may not take part."
    )

    # What has happened to its work and its money.
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    capacity = models.PositiveIntegerField(default=0, help_text="The tasks that it was launched for.")
    room = models.PositiveIntegerField(default=0, help_text="The tasks that it still waits for.")
    unfilled_places = models.PositiveIntegerField(default=0, help_text="Those on offer when it was closed.")
    currency = models.CharField(max_length=3, default="USD")
    platform_reward_cents = models.PositiveIntegerField(
        default=0, help_text="For one visit, if the reward was changed on the platform. Otherwise 0."
    )
    unit_fee_cents = models.PositiveIntegerField(default=0, help_text="The platform's fee for one visit.")
    questionnaire_minutes = models.PositiveSmallIntegerField(default=0, help_text="As it was priced.")
    questionnaire_cents = models.PositiveIntegerField(default=0, help_text="A worker's pay for answering it.")
    committed_cents = models.PositiveIntegerField(
        default=0, help_text="The total that a researcher, or the budget, has allowed it."
    )
    allowance_cents = models.PositiveIntegerField(
        default=0, help_text="Allowed besides, for the bonuses that its stage grants."
    )
    lacks_cents = models.PositiveIntegerField(default=0, help_text="What its platform needs beyond that.")
    ended = models.BooleanField(
        default=False, help_text="It is closed, and its platform will send no more work."
    )
    settled = models.BooleanField(
        default=False, help_text="All of its work is in and decided, and its platform offers none."
    )

    class Meta:
        verbose_name_plural = "batches"
        constraints = [
            models.CheckConstraint(condition=Q(room__lte=F("capacity")), name="room_fits_capacity"),
            models.UniqueConstraint(fields=["study", "number"], name="batch_number_is_unique"),
        ]

    def __str__(self) -> str:
        return self.named_by(self.pk)

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.number is None:
            last = self.study.batches.aggregate(number=Max("number", default=0), id=Max("given_id"))
            self.number, self.given_id = last["number"] + 1, last["id"] and last["id"] + 1
        super().save(*args, **kwargs)

    def named_by(self, batch_id: int) -> str:
        return f"Batch {self.number if ON_A_PAGE.get() else batch_id} ({self.label}, {self.source})"

    @property
    def export_id(self) -> int:
        """Its id in exports and reports, which stays the same when its study is unpacked."""
        return self.given_id or self.pk

    def require_custody(self) -> None:
        if self.custody:
            raise ReflectError(
                f"{self.get_custody_display()} pays for {self}, and speaks to its workers.", code="elsewhere"
            )

    @property
    def kind(self) -> TaskKind:
        return TaskKind(self.study_id, self.stage, self.fills_gaps, self.round)

    @property
    def label(self) -> str:
        return f"{self.kind.label} judgments" if self.terms.judgments_only else self.kind.label

    @property
    def source(self) -> str:
        return "loaded" if self.imported else self.channel

    def reward_for(self, tasks: int) -> int:
        """Returns the cents that this many tasks earn. A share of a visit's changed reward is rounded up."""
        if self.platform_reward_cents:
            return -(
                -(self.platform_reward_cents - self.questionnaire_share_cents) * tasks // self.tasks_per_unit
            )
        return self.reward_cents * tasks

    @property
    def reward(self) -> str:
        return format_money(self.reward_for(1), self.currency)

    @property
    def channel_traits(self) -> ChannelTraits:
        return TRAITS[self.channel]

    @property
    def traits(self) -> StageTraits:
        return REGISTERED[self.stage]

    @property
    def stop_reason(self) -> str:
        return self.platform_state.stop_reason if self.channel_traits.is_published else ""

    @property
    def problem(self) -> str:
        """What has stopped the batch's platform job, or else what last held it up."""
        return (self.stop_reason or self.platform_state.warning) if self.channel_traits.is_published else ""

    @property
    def platform_id(self) -> str:
        return self.platform_state.platform_id if self.channel_traits.is_published else ""

    @property
    def is_draft(self) -> bool:
        return self.channel_traits.is_published and self.platform_state.is_draft

    @property
    def state(self) -> str:
        if self.stop_reason and self.status != self.Status.CLOSED:
            return "stopped"
        return "draft" if self.is_draft and self.status == self.Status.OPEN else self.status

    @property
    def tasks_per_unit(self) -> int:
        """How many tasks are paid as one: a visit's on a platform, and one on a link."""
        return (self.terms.tasks_per_visit or 1) if self.channel_traits.pays_visits else 1

    @property
    def unit_reward_cents(self) -> int:
        return self.reward_for(self.tasks_per_unit) + self.questionnaire_share_cents

    @property
    def questionnaire_share_cents(self) -> int:
        """The part of a visit's reward that pays for the questionnaire."""
        return (
            self.questionnaire_cents
            and self.questionnaire_cents * self.channel_traits.reward_covers_questionnaire
        )

    @property
    def unit_bonus_cents(self) -> int:
        """What a unit costs beyond its reward and fee if it is a newcomer's: the questionnaire's bonus."""
        cents = self.questionnaire_cents - self.questionnaire_share_cents
        return cents and cents + self.channel_traits.bonus_fee(self, cents)

    @property
    def unit_cost_cents(self) -> int:
        """The most that a unit can cost."""
        return self.unit_reward_cents + self.unit_fee_cents + self.unit_bonus_cents

    @property
    def unit_minutes(self) -> int:
        reading = self.platform_state.reading_minutes if self.channel_traits.is_published else 0
        asking = self.questionnaire_minutes if self.questionnaire_share_cents else 0
        return self.tasks_per_unit * (self.terms.minutes_per_task or 1) + reading + asking

    @property
    def ends_visits(self) -> bool:
        """Whether a visit has a last page. Otherwise a worker can always come back for more."""
        return bool(self.terms.tasks_per_visit or self.terms.completion_code or self.terms.return_url)
