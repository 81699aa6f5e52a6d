"""The parts of Prolific's replies that we read."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, AliasPath, Field

from collection.channels.replies import Count, Id, Reply

# Prolific writes some amounts of cents with a decimal point.
Cents = Annotated[float, Field(gt=-(2**31), lt=2**31)]
Moment = Annotated[datetime, AfterValidator(lambda moment: moment.replace(tzinfo=moment.tzinfo or UTC))]
Status = Annotated[str, Field(pattern=r"^[ -~]{1,64}$")]


class Link(Reply):
    href: str | None = None


class Links(Reply):
    next: Link | None = None


class Page(Reply):
    results: list[Any]
    links: Links | None = Field(None, validation_alias="_links")


class Named(Reply):
    """A workspace, project, group or study. Each kind has its own field for its name."""

    id: Id
    name: str | None = Field(None, validation_alias=AliasChoices("internal_name", "name", "title"))


class Balance(Reply):
    available_balance: Cents
    currency_code: str = Field(pattern="^[A-Z]{3}$")


class Cost(Reply):
    total_cost: Cents


class KnownFilter(Reply):
    filter_id: str
    title: str
    type: str
    choices: dict[str, str] | None = None


class Eligible(Reply):
    count: Count


class Member(Reply):
    participant_id: Id


class Study(Reply):
    status: Status
    total_available_places: Count


class StudyReward(Reply):
    reward: Cents = Field(ge=1)


class StudyFilters(Reply):
    filters: list[dict[str, Any]]


class Place(Reply):
    """A listed submission, as far as it takes up one of the study's places."""

    id: Id
    status: Status
    study_code: str | None = None


class ListedSubmission(Place):
    participant_id: Id


class Submission(Reply):
    participant: Id
    study_id: Id
    status: Status


class PaidBonuses(Reply):
    id: Id
    bonus_payments: list[Cents] | None = None


class PreparedBonus(Reply):
    id: Id
    amount: Cents
    total_amount: Cents


class Message(Reply):
    """Prolific's own client and its published specification name the sender and the time differently."""

    id: Id
    sender_id: Id = Field(validation_alias=AliasChoices("sender_id", "sender"))
    study_id: Id | Annotated[str, Field(max_length=0)] | None = Field(
        None, validation_alias=AliasPath("data", "study_id")
    )
    body: str
    sent_at: Moment = Field(validation_alias=AliasChoices("datetime_created", "sent_at"))
