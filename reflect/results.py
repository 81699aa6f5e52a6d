"""What the Python API returns."""

from dataclasses import dataclass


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
