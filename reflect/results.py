"""What the Python API returns."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Loaded:
    """What a load did. `notes` has its warnings."""

    added: int
    summary: str
    notes: list[str]


@dataclass(frozen=True)
class Launch:
    """A batch that is open. There is no `url` on a platform, or where only `invites` work."""

    batch: int
    url: str | None
    invites: dict[str, str]
    tasks: int
    total_cents: int
    currency: str
    round: int | None
    warnings: list[str]


@dataclass(frozen=True)
class Ran:
    """What a model's run did. `data` is what its command prints with `--json`."""

    summary: str
    notes: list[str]
    data: dict[str, Any]

    def __getitem__(self, key: str) -> Any:
        return self.data[key]
