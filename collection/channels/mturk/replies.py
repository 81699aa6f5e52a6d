"""The parts of MTurk's replies that we read, under MTurk's own names."""

from decimal import Decimal
from typing import Any, Literal

from pydantic import AliasPath, AwareDatetime, Field

from collection.channels.replies import Count, Id, Reply


class Balance(Reply):
    AvailableBalance: Decimal


class Qualification(Reply):
    QualificationTypeId: Id
    Name: str


class NewQualification(Reply):
    QualificationType: Qualification


class NewHitType(Reply):
    HITTypeId: Id


class OneHit(Reply):
    HITId: Id = Field(validation_alias=AliasPath("HIT", "HITId"))
    MaxAssignments: Count = Field(validation_alias=AliasPath("HIT", "MaxAssignments"))


class ListedHit(Reply):
    HITId: Id
    MaxAssignments: Count
    Expiration: AwareDatetime
    NumberOfAssignmentsAvailable: Count
    NumberOfAssignmentsPending: Count
    NumberOfAssignmentsCompleted: Count


class Assignment(Reply):
    AssignmentId: Id
    WorkerId: Id
    AssignmentStatus: Literal["Submitted", "Approved", "Rejected"]


class OneAssignment(Reply):
    found: Assignment = Field(validation_alias="Assignment")


class Bonus(Reply):
    BonusAmount: Decimal


class Notified(Reply):
    NotifyWorkersFailureStatuses: list[dict[str, Any]] = []
