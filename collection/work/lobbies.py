"""The way into a live stage, which hands out its own places once it has the people for a task."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from collection.models import Batch, Visit, Worker

if TYPE_CHECKING:
    from collection.work.refusals import Refusal


class Lobby(ABC):
    @abstractmethod
    def refusal(self, batch: Batch, worker: Worker | None, network: str) -> "Refusal | None":
        """Finds why someone who isn't barred couldn't come in now. Only a newcomer has a `network`."""

    @abstractmethod
    def enter(self, visit: Visit) -> None:
        """Lets the visit's worker in, unless they are refused. It stands in for a claim."""

    @abstractmethod
    def page_for(self, visit: Visit) -> str:
        """Returns the path of the stage's own page that the worker is on, if any."""


LOBBIES: dict[int, Lobby] = {}  # By the number of each live stage.
