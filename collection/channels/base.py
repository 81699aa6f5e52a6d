"""The channel seam: who arrived, how they leave, and how work is published and paid."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlsplit

from django.conf import settings
from django.http import QueryDict

from collection.lib.errors import ReflectError
from collection.models import Batch, Notice, Payment, Visit
from collection.pay.terms import PayTerms
from collection.work.identity import Arrival

LOOPBACK = {"localhost", "127.0.0.1", "::1"}
# The batch's fields that only Prolific has a use for.
PROLIFIC_TERMS = [
    "title", "description", "screeners", "allowlist", "exclude_studies", "devices", "content_warning",
    "visits_per_person", "draft",
]  # fmt: skip


class BadArrival(ReflectError):
    """The address doesn't say who this is. The worker reads the message."""


@dataclass(frozen=True)
class HandBack:
    """What a worker needs, after their last task, to be credited. With `fields`, the URL takes a post."""

    code: str = ""
    url: str = ""
    fields: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Price:
    """What a batch can cost: this many paid units, each with this fee."""

    units: int
    spare_units: int = 0
    unit_fee_cents: int = 0
    currency: str = ""
    balance_cents: int | None = None
    eligible: int | None = None


class Incoming(NamedTuple):
    """A message to or from the account. `batch_id` is the platform's id of what it is about, if it says."""

    id: str
    sender_id: str
    batch_id: str
    text: str
    sent_at: datetime


class Channel(PayTerms, ABC):
    name: str
    label: str
    unit = "assignment"

    @abstractmethod
    def arrival(self, batch: Batch, query: QueryDict) -> Arrival: ...

    @abstractmethod
    def hand_back(self, visit: Visit) -> HandBack: ...

    @abstractmethod
    def price(self, draft: Batch, places: list[int]) -> Price:
        """Checks the unsaved batch's terms, fills in those that the channel fixes, and prices it.

        `places` has, for each task, the workers that it wants.
        """

    def units_for(self, batch: Batch, places: list[int]) -> int:
        """The paid units that fill these further places of a running batch."""
        if not batch.on_platform:
            return sum(places)
        # One visit holds several tasks, and none of them twice.
        return max([-(-sum(places) // (batch.tasks_per_visit or 1)), *places])

    def decline_url(self, batch: Batch) -> str:
        """Where someone goes who won't or can't take part."""
        return ""

    def frame_ancestors(self) -> list[str]:
        return []

    def launch_warning(self) -> str:
        """What a researcher must know before the channel is even contacted."""
        return ""


class Platform(Channel):
    """A channel that recruits and pays. Every method is safe to call again after any failure."""

    has_messages = False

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
        """The cents of each bonus that the platform shows as paid."""
        return []

    def messages_since(self, moment: datetime) -> Iterable[Incoming]:
        """Yields the messages that can be read, and then raises `Unreadable` if there were others."""
        return []


def check_platform_terms(draft: Batch, label: str, api_url: str) -> None:
    if not draft.reward_cents:
        raise ReflectError(f"{label} needs a reward for each task, such as 0.50.")
    if draft.is_for_a_panel or draft.invite_only or draft.ask_payment:
        raise ReflectError(
            "Invites, id parameters, completion codes, return URLs and asking how to pay apply only to links."
        )
    if not settings.PUBLIC_URL.startswith("https:") and urlsplit(api_url).hostname not in LOOPBACK:
        raise ReflectError(
            f"{label} sends workers only to HTTPS. Set REFLECT_PUBLIC_URL to this site's address."
        )
