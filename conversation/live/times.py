"""How long each step of a talk may take."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from collection.db.prepared import save
from conversation.models import Seat, Talk

PRESENT = timedelta(seconds=12)  # Only someone whose page has called within this time is paired.
SIGN_OF_LIFE = timedelta(seconds=3)  # A waiting page's calls are stored this often.
GONE = timedelta(minutes=2)  # A wait ends after this much silence.
TO_OPEN_THE_ROOM = timedelta(seconds=30)  # A wait whose page never loads ends this soon.
TO_ARRIVE = timedelta(minutes=1)
TO_READ_THE_SCENE = timedelta(minutes=1)
TO_ANSWER_A_QUESTION = timedelta(seconds=45)
TO_FINISH_TYPING = timedelta(minutes=1)
FOR_THE_MODEL = timedelta(minutes=2)


def outage() -> timedelta:
    """Background work looks at every wait and talk every few seconds. A gap this long is an outage."""
    return timedelta(seconds=max(45, 3 * settings.SWEEP_SECONDS))


def owes_answers(talk: Talk, seat: Seat) -> bool:
    """Whether the private questions come before anything else that this person does or sees."""
    is_asked = talk.turn in talk.setup.ask_before and bool(talk.setup.questions)
    return is_asked and seat.answered_turn < talk.turn and not talk.ending


def time_for_next_side(talk: Talk, seats: list[Seat]) -> timedelta:
    if talk.awaits_model:
        return FOR_THE_MODEL
    owing = any(owes_answers(talk, each) for each in seats if each.side == talk.next_side)
    answering = TO_ANSWER_A_QUESTION * len(talk.setup.questions) * owing
    return timedelta(minutes=talk.setup.turn_minutes) + answering + TO_READ_THE_SCENE * (not talk.said)


def start_the_turn(talk: Talk, seats: list[Seat]) -> None:
    """Starts the next side's time. Until everyone has seen the page, only the time to arrive runs."""
    if all(each.has_arrived for each in seats):
        talk.deadline, talk.is_in_overtime = timezone.now() + time_for_next_side(talk, seats), False
    save(talk, ("said", "deadline", "is_in_overtime"))


def note_arrival(talk: Talk, seats: list[Seat], seat: Seat) -> None:
    if not seat.has_arrived:
        seat.has_arrived = True
        save(seat, ("has_arrived",))
        if not talk.ending:
            start_the_turn(talk, seats)
