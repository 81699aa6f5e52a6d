"""What a person keeps or gives apart from their turns: unsent text, and their rating."""

from collections.abc import Mapping

from django.db import transaction

from collection.db.locks import lock_worker
from collection.db.prepared import save
from conversation.models import Seat
from conversation.models.talks import utterance_number


def lock_own(seat: Seat) -> bool:
    """Locks the seat's worker, and reads the seat again. Returns False once the worker is erased."""
    worker = lock_worker(seat.worker_id)
    seat.refresh_from_db(fields=["state", "draft", "answered_turn"])
    return not worker.erased_at


@transaction.atomic
def keep_unsent(seat: Seat, texts: Mapping[str, str], turn: int) -> None:
    """Stores these boxes of that turn, and leaves the others. What has been sent since is no draft."""
    if not lock_own(seat) or seat.state == Seat.State.CLOSED:
        return
    is_said = seat.utterances.filter(number=utterance_number(turn, seat.side)).exists()
    is_sent = {"message": is_said, "answer": turn <= seat.answered_turn}
    merged = seat.draft | {name: text for name, text in texts.items() if not is_sent.get(name.split("_")[0])}
    seat.draft = {name: text for name, text in merged.items() if text}
    save(seat, ("draft",))


@transaction.atomic
def close_seat(seat: Seat, ratings: dict[str, str]) -> None:
    """Ends the last page. If that was done before, the first ratings stand."""
    if not lock_own(seat) or seat.state != Seat.State.ENDED:
        return
    seat.state, seat.ratings, seat.draft = Seat.State.CLOSED, ratings or None, {}
    save(seat, ("state", "ratings", "draft"))
