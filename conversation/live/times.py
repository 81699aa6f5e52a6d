"""How long each step of a talk may take."""

from datetime import timedelta

from django.utils import timezone

from conversation.models import Seat, Talk

PRESENT = timedelta(seconds=12)  # Only someone whose page has called within this time is paired.
SIGN_OF_LIFE = timedelta(seconds=3)  # A waiting page's calls are stored this often.
GONE = timedelta(minutes=2)  # A wait ends after this much silence.
TO_ARRIVE = timedelta(minutes=1)
TO_READ_THE_SCENE = timedelta(minutes=1)
TO_ANSWER_A_QUESTION = timedelta(seconds=45)
FOR_THE_MODEL = timedelta(minutes=2)
# Background work looks at every talk every few seconds, so a longer gap means that the server was down.
OUTAGE = timedelta(seconds=45)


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
    talk.deadline = timezone.now() + time_for_next_side(talk, seats)
    talk.save(update_fields=["said", "deadline"])
