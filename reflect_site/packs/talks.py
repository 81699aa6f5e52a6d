"""What changes in a pack's conversations as they come into this home.

Background work looks for waits and talks in every study, so none is stored as still under way. A copy then
pairs nobody, pays for no wait and calls no model.
"""

from conversation.models import Seat, Talk
from conversation.questions import PrivateQuestion
from reflect_site.packs.tables import Row


def adapt_talks(table: str, row: Row) -> None:
    match table:
        case "conversation.setup":
            for each in row["questions"]:
                PrivateQuestion(**each)  # This raises if pages would.
        case "conversation.talk" if not row["ending"]:
            row |= {"ending": Talk.Ending.ELSEWHERE, "ended_at": row["checked_at"]}
        case "conversation.seat" if row["state"] in Seat.LIVE:
            earned = 0 if row["state"] == Seat.State.WAITING else row["wait_cents"]
            row |= {"state": Seat.State.CLOSED, "wait_cents": earned}
