"""What the Python API returns."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Ran:
    """What an action did. `data` is what its command prints with `--json`."""

    summary: str
    notes: list[str]
    data: dict[str, Any]

    def __getitem__(self, key: str) -> Any:
        return self.data[key]


@dataclass(frozen=True)
class Loaded:
    """What a load did. `notes` has its warnings."""

    added: int
    summary: str
    notes: list[str]

    @classmethod
    def of(cls, ran: Ran) -> "Loaded":
        return cls(ran["added"], ran.summary, ran.notes)


@dataclass(frozen=True, kw_only=True)
class Launch:
    """A batch that is open. There is no `url` on a platform, or where only `invites` work.

    A dry run has no `batch`. With both stages, `batches` has each one's batch, url and invites.
    """

    batch: int | None = None
    url: str | None = None
    invites: dict[str, str] = field(default_factory=dict)
    tasks: int
    total_cents: int
    currency: str
    round: int | None = None
    detects: float | None = None  # The difference between systems that a rating round can detect, in points.
    pilot: int | None = None  # The round whose votes that rests on.
    warnings: list[str]
    batches: list[dict[str, Any]]

    @classmethod
    def of(cls, ran: Ran) -> "Launch":
        known: dict[str, Any] = {"warnings": ran.notes} | ran.data
        return cls(**{name: known[name] for name in cls.__annotations__ if name in known})
