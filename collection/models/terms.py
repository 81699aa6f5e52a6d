"""What a researcher asks of a batch. Each class is a group of terms that a channel takes or refuses."""

import json
import re
from functools import lru_cache
from typing import Annotated, Any

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.db import models
from django.utils.text import capfirst

from collection.lib.errors import ReflectError
from collection.lib.inputs import Amount, Commas, Ids, Input, Lines, checked, option
from collection.lib.money import parse_cents
from collection.lib.placeholders import refuse_placeholders
from collection.models.channel_traits import LINK, TRAITS

DEVICES = ("desktop", "tablet", "mobile")


def channel_labels() -> dict[str, str]:
    return {name: capfirst(channel.label) for name, channel in TRAITS.items()}


def parameter_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]+", name):
        raise ReflectError("Use only letters, digits, dots, hyphens and _.")
    return name


def web_address(url: str) -> str:
    try:
        if url:
            URLValidator(["http", "https"])(url)
    except ValidationError as error:
        raise ReflectError("Enter a valid URL.") from error
    return refuse_placeholders(url, ["worker"])


def known_devices(given: tuple[str, ...]) -> tuple[str, ...]:
    if not set(names := tuple(map(str.lower, given))) <= set(DEVICES):
        raise ReflectError(f"Give any of {', '.join(DEVICES)}.")
    return names


def country_names(given: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.upper() if len(name) == 2 else name for name in given)


class CommonTerms(Input):
    channel: str = option(LINK, "how workers arrive and are paid", choices=channel_labels)
    reward: Amount = option("0.00", "the pay for one task, such as 0.50", placeholder="0.50")
    limit: int | None = option(
        None,
        "offer at most this many dialogues, as for a pilot; each base turn counts as one",
        ge=1,
        le=10**9,
    )
    hold_minutes: int = option(30, "the time allowed for a task", ge=1, le=7 * 24 * 60, heading="Time")
    minutes_per_task: int | None = option(
        None, "the usual time for a task, for the hourly rate", ge=1, le=240, heading="Time"
    )
    tasks_per_visit: int | None = option(
        None, "end a visit after this many tasks; on Prolific, 5 if not given", ge=1, le=1000, heading="Time"
    )
    admit_roster: str = option(
        "", "only the people on this roster may take part", not_blank=True, heading="Rosters"
    )
    bar_roster: str = option("", "the people on this roster may not", not_blank=True, heading="Rosters")

    @property
    def reward_cents(self) -> int:
        return parse_cents(self.reward)


class StageTerms(Input):
    heading = "Only a part of the work"

    fill_gaps: bool = option(False, "ask only for what filtering left missing", label="Fill the gaps")
    judgments_only: bool = option(False, "in Stage 2, ask for votes and no replies")


class LinkTerms(Input):
    heading = "Links: invites, pay and panels"

    invite_only: bool = option(False, "only personal links work")
    ask_payment: str = option(
        "",
        "what workers must give to be paid, such as “Your PayPal address”",
        label="Ask how to pay",
        max_length=200,
    )
    id_parameter: Annotated[str, checked(parameter_name)] = option(
        "worker", "the query parameter that carries the worker's id", max_length=50
    )
    completion_code: str = option("", "shown when a visit ends", max_length=100)
    return_url: Annotated[str, checked(web_address)] = option(
        "", "offered when a visit ends; {worker} stands for the id", label="Return URL", max_length=1000
    )


class PlatformTerms(Input):
    heading = "Prolific and MTurk"

    approve_after_hours: int = option(48, "approve unflagged work after this delay", ge=0, le=20 * 24)
    countries: Annotated[Commas, checked(country_names)] = option(
        (),
        "where workers must live, such as US,GB; on MTurk, US if not given",
        not_blank=True,
        max_length=200,
    )
    min_approval_rate: int = option(95, "the percentage of a worker's past work approved", ge=0, le=100)
    min_approved: int = option(100, "a worker's past submissions approved", ge=0, le=10**9)


class ProlificTerms(Input):
    heading = "Prolific: the listing, and whom to recruit"

    title: str = option("", "what participants see in their list", max_length=200)
    description: str = option("", "what they read before they start", max_length=5000)
    content_warning: str = option("", "what may upset them", max_length=1000)
    devices: Annotated[Commas, checked(known_devices)] = option(
        (), "any of desktop,tablet,mobile; all if not given"
    )
    visits_per_person: int = option(1, "how often one person may take part", ge=1, le=1000)
    filters: Lines = option(
        (),
        "by Prolific's names, such as Age=18-40",
        not_blank=True,
        flag="--filter",
        placeholder="NAME=VALUES",
        max_length=100,
    )
    allowlist: Ids = option(
        (), "the ids of the only people who may take part", not_blank=True, max_length=12_000
    )
    exclude_studies: Lines = option(
        (),
        "leave out the participants of an earlier study, by its name or id on Prolific",
        not_blank=True,
        flag="--exclude-study",
        placeholder="STUDY",
        max_length=100,
    )
    draft: bool = option(
        False, "create it unpublished, to preview it on Prolific", label="Keep it unpublished"
    )


class ChannelTerms(ProlificTerms, PlatformTerms, LinkTerms, CommonTerms):
    """The terms that a batch of any stage can have."""


class Terms(StageTerms, ChannelTerms):
    """All that a launch asks for. Two launches are the same if their terms are equal."""

    def but(self, **changes: object) -> "Terms":
        """Returns these terms with some changed, and without the fields of a subclass. It checks nothing."""
        return unchecked_terms(vars(self) | changes)

    @property
    def is_for_a_panel(self) -> bool:
        """Whether another site sends its workers by link, and credits them."""
        return bool(self.completion_code or self.return_url or self.id_parameter != "worker")


def unchecked_terms(values: dict[str, Any]) -> Terms:
    """Makes terms of values that were checked when they were given, so that a new limit can't refuse them."""
    known: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in values.items()
    }
    return Terms.model_construct(**known)  # This drops the names that are no terms.


@lru_cache(maxsize=128)
def stored_terms(text: str) -> Terms:
    """Parses a batch's column. Every request of a worker reads one, so the result is kept."""
    return unchecked_terms(json.loads(text))


class TermsField(models.JSONField):
    """Stores every term as JSON, so that a change of a default never changes a batch that was launched."""

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return value and stored_terms(value)

    def to_python(self, value: Any) -> Any:
        return unchecked_terms(value) if isinstance(value, dict) else value

    def get_prep_value(self, value: Any) -> Any:
        return vars(value) if isinstance(value, Terms) else value

    def value_to_string(self, obj: models.Model) -> Any:
        return self.get_prep_value(self.value_from_object(obj))

    def deconstruct(self) -> Any:
        """Migrations see plain JSON, so that they don't depend on today's terms."""
        return self.name, "django.db.models.JSONField", [], {"default": dict}
