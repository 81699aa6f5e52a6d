"""The part of the channel seam that decisions on pay need: what a channel charges and allows."""

from collection.models import Batch, Visit


class PayTerms:
    # Someone who was recruited is paid in full even if there turns out to be no task.
    pays_without_work = False
    rejection_categories: tuple[str, ...] = ()
    reverses_rejections = False
    returning_withdraws = False
    # Otherwise a bonus's reason goes to the worker as a message.
    bonus_carries_reason = True

    def bonus_fee(self, batch: Batch, cents: int) -> int:
        return 0

    def check_text(self, visit: Visit, kind: str, text: str, category: str = "") -> None:
        """Refuses a notice, or a bonus's reason, that the platform or its policy would refuse."""


# Each channel's terms by its name. The app fills this in when it starts.
TERMS: dict[str, PayTerms] = {}
