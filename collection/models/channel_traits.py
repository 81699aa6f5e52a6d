"""What code outside `collection/channels/` may ask of a channel, in place of its name."""

from typing import TYPE_CHECKING

from django.db.models import Q

if TYPE_CHECKING:
    from collection.models import Batch, Visit

LINK = "link"


class ChannelTraits:
    """The defaults are a plain link's."""

    label: str
    page_url = ""  # The researcher's page of a batch on the platform, with {} for its id there.
    # A background job keeps a platform in step with the batch, which has a `PlatformState` and no link.
    is_published = False
    # The channel recruits each worker for a whole visit, under its own id, and their clock runs.
    recruits = False
    # The channel pays for each visit, once that is decided. Otherwise the researcher pays for each task.
    pays_visits = False
    # Someone who was recruited is paid in full even if there turns out to be no task.
    pays_without_work = False
    # Each visit's reward includes the pay for the questionnaire. Otherwise that is a bonus.
    reward_covers_questionnaire = False
    # A worker accepts one task at a time on the channel's own site, and may return it there.
    offers_hits = False
    delivers_notices = False
    asks_for_returns = False
    rejection_categories: tuple[str, ...] = ()
    reverses_rejections = False
    # A worker who returns their visit takes its work out of the data set.
    returning_withdraws = False
    # Otherwise a bonus's reason goes to the worker as a message.
    bonus_carries_reason = True

    def bonus_fee(self, batch: "Batch", cents: int) -> int:
        return 0

    def check_text(self, visit: "Visit", kind: str, text: str, category: str = "") -> None:
        """Refuses a notice, or a bonus's reason, that the platform or its policy would refuse."""


# Each channel by its name. The app fills this in when it starts, since channels import these models.
TRAITS: dict[str, ChannelTraits] = {}


def by_link(path: str = "") -> Q:
    """Selects the batches that no platform publishes or pays, or the rows that reach one by `path`."""
    return Q(**{f"{path}__channel" if path else "channel": LINK})
