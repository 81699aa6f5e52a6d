"""The channel seam: who arrived, how they leave, and how work is published and paid."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain, cycle, repeat
from typing import NamedTuple
from urllib.parse import urlsplit

from django.conf import settings
from django.http import QueryDict

from collection.lib.errors import Note, ReflectError
from collection.lib.inputs import BadInput, Input
from collection.models import Batch, Notice, Payment, Roster, Study, Visit, Wording
from collection.models.batches import TaskKind
from collection.models.channel_traits import ChannelTraits
from collection.models.stages import REGISTERED
from collection.models.studies import new_key
from collection.models.terms import CommonTerms, PlatformTerms, StageTerms, Terms
from collection.work.identity import Arrival

LOOPBACK = {"localhost", "127.0.0.1", "::1"}


class BadArrival(ReflectError):
    """The address doesn't say who this is. The worker reads the message."""


@dataclass(frozen=True)
class HandBack:
    """What a worker needs, after their last task, to be credited. With `fields`, the URL takes a post."""

    code: str = ""
    url: str = ""
    fields: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class BatchRequest:
    """A batch that a researcher asks for. `request_batch` makes one, and refuses terms that don't apply."""

    study: Study
    stage: int
    terms: Terms
    admit_roster: Roster | None = None
    bar_roster: Roster | None = None
    round: int | None = None
    instructions: Wording | None = None  # A round's own, in place of the study's.
    chosen: Sequence[str] = ()  # The terms that the researcher set, and that must be honoured or refused.
    # The conditions of the tasks that are priced, in their order, as far as the tasks exist yet.
    conditions: Sequence[str] = ()
    # Where a stage keeps settings beside the terms: the batches with the same ones, which alone may grow.
    may_join: Collection[int] | None = None
    key: str = field(default_factory=new_key)  # Unique among batches, so a request is launched once.

    @property
    def kind(self) -> TaskKind:
        return TaskKind(self.study.pk, self.stage, self.terms.fill_gaps, self.round)

    def by_condition(self, places: Sequence[int]) -> list[list[int]]:
        """Groups the tasks' places by condition. Tasks that are yet to come go to each condition in turn."""
        arms = self.study.arms if REGISTERED[self.stage].has_conditions else []
        in_turn = cycle([each.name for each in arms if each.inferences or not self.terms.fill_gaps] or [""])
        groups = defaultdict(list)
        for wanted, condition in zip(places, chain(self.conditions, repeat("")), strict=False):
            groups[condition or next(in_turn)].append(wanted)
        return list(groups.values())

    def columns(self) -> dict[str, object]:
        """Returns the fields of a batch that hold its terms: all of them, and the copies for queries."""
        return {
            "terms": self.terms,
            "channel": self.terms.channel,
            "reward_cents": self.terms.reward_cents,
            "fills_gaps": self.terms.fill_gaps,
            "admit_roster": self.admit_roster,
            "bar_roster": self.bar_roster,
        }


@dataclass(frozen=True)
class Price:
    """What a channel worked out for a request: this many paid units, each with this reward and fee."""

    terms: Terms  # With the values that the channel fills in.
    currency: str
    units: int
    unit_reward_cents: int
    unit_minutes: int
    unit_fee_cents: int = 0
    spare_units: int = 0
    balance_cents: int | None = None
    eligible: int | None = None
    platform_settings: Mapping[str, object] = field(default_factory=dict)  # Fields of `PlatformState`.


class Incoming(NamedTuple):
    """A message to or from the account. `batch_id` is the platform's id of what it is about, if it says."""

    id: str
    sender_id: str
    batch_id: str
    text: str
    sent_at: datetime


class Channel(ChannelTraits, ABC):
    name: str
    unit = "assignment"
    term_groups: tuple[type[Input], ...] = (CommonTerms, StageTerms)  # Any other term is refused.

    @abstractmethod
    def arrival(self, batch: Batch, query: QueryDict) -> Arrival: ...

    @abstractmethod
    def hand_back(self, visit: Visit) -> HandBack: ...

    @abstractmethod
    def price(self, request: BatchRequest, places: list[int]) -> Price:
        """Prices a request whose `minutes_per_task` is filled in. It stores and changes nothing.

        `places` has, for each task, the workers that it wants.
        """

    def takes(self, term: str) -> bool:
        return any(term in group.model_fields for group in self.term_groups)

    def check_terms(self, terms: Terms) -> None:
        """Refuses terms that the channel takes, but couldn't honour together or with these values."""

    def price_of_reopening(self, batch: Batch, withheld: list[int], more: list[int]) -> Price:
        """Prices a running batch's `withheld` places and `more` new ones, each listed by task."""
        units = sum(withheld) + sum(more)
        return Price(batch.terms, batch.currency, units, batch.unit_reward_cents, batch.unit_minutes)

    def warnings(self, terms: Terms) -> list[Note]:
        """Says what a researcher should know of these terms before confirming them."""
        return []

    def admits_nobody(self, batch: Batch) -> bool:
        """Whether the batch can't recruit, because its roster has nobody whom the channel can reach."""
        return False

    def decline_url(self, batch: Batch) -> str:
        """Returns where someone goes who won't or can't take part."""
        return ""

    def frame_ancestors(self) -> list[str]:
        return []

    def launch_warning(self) -> str:
        """Says what a researcher must know before the channel is even contacted."""
        return ""


class Platform(Channel):
    """A channel that recruits and pays. Every method is safe to call again after any failure."""

    term_groups = (*Channel.term_groups, PlatformTerms)
    is_published = recruits = pays_visits = delivers_notices = True
    has_messages = False  # Workers can write to the researcher there.
    credentials: str  # The environment variables that set it up.

    def price_of_reopening(self, batch: Batch, withheld: list[int], more: list[int]) -> Price:
        # The batch's job has priced the withheld places. One visit holds several tasks, and none twice.
        units = -(-batch.lacks_cents // batch.unit_cost_cents)
        # Rewritten inferences are judged in each condition that shows them, by its own people.
        judging = batch.study.judging_conditions
        for own in (more[start::judging] for start in range(judging)):
            units += max([-(-sum(own) // batch.tasks_per_unit), *own])
        return replace(
            super().price_of_reopening(batch, withheld, more),
            units=units,
            unit_fee_cents=batch.unit_fee_cents,
            platform_settings={"reading_minutes": batch.platform_state.reading_minutes},
        )

    @abstractmethod
    def is_configured(self) -> bool: ...

    @abstractmethod
    def balance(self) -> tuple[int, str]: ...

    @abstractmethod
    def sync(self, batch: Batch) -> None:
        """Records what the platform knows of the batch's visits."""

    @abstractmethod
    def publish(self, batch: Batch) -> str:
        """Makes the platform offer what the batch needs now, and no more. Returns what held it up."""

    @abstractmethod
    def has_ended(self, batch: Batch) -> bool:
        """Whether no more work can arrive for this closed batch."""

    @abstractmethod
    def find_or_create_cohort_list(self, name: str) -> str: ...

    @abstractmethod
    def add_to_cohort_list(self, list_id: str, worker_id: str) -> None: ...

    @abstractmethod
    def state_of(self, visit: Visit) -> str | None: ...

    @abstractmethod
    def approve(self, visit: Visit) -> None: ...

    @abstractmethod
    def pay_bonus(self, payment: Payment) -> bool:
        """Returns whether the bonus is known to be paid. It calls `mark_sending` before money can move."""

    @abstractmethod
    def deliver(self, notice: Notice) -> None: ...

    def bonuses_paid(self, visit: Visit) -> list[int]:
        """Lists the cents of each bonus that the platform shows as paid."""
        return []

    def messages_since(self, moment: datetime) -> Iterable[Incoming]:
        """Yields the messages that can be read, and then raises `Unreadable` if there were others."""
        return []


def does_not_apply(term: str, problem: str) -> BadInput:
    return BadInput((term,), problem, code="does_not_apply")


def check_platform_terms(terms: Terms, label: str, api_url: str) -> None:
    if not terms.reward_cents:
        raise ReflectError(f"{label} needs a reward for each task, such as 0.50.")
    if not settings.PUBLIC_URL.startswith("https:") and urlsplit(api_url).hostname not in LOOPBACK:
        raise ReflectError(
            f"{label} sends workers only to HTTPS. Set REFLECT_PUBLIC_URL to this site's address."
        )
