"""The channel seam: who arrived, and how they leave."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from django.http import QueryDict

from collection.errors import ReflectError
from collection.models import Batch, Visit


class BadArrival(ReflectError):
    """The address doesn't say who this is. The worker reads the message."""


@dataclass(frozen=True)
class Arrival:
    worker_id: str
    visit_id: str = ""
    minted: bool = False


@dataclass(frozen=True)
class HandBack:
    """What a worker needs, after their last task, to be credited."""

    code: str = ""
    url: str = ""


class Channel(ABC):
    name: str

    @abstractmethod
    def arrival(self, batch: Batch, query: QueryDict) -> Arrival: ...

    @abstractmethod
    def hand_back(self, visit: Visit) -> HandBack: ...
