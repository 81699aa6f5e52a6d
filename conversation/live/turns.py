"""Storing what each side says and privately answers: once, and in order."""

from collections.abc import Sequence
from enum import Enum, auto

from django.db import transaction
from django.utils import timezone

from collection.db.prepared import insert, save
from conversation.live.endings import end_talk, keep_time
from conversation.live.locks import lock_talk
from conversation.live.times import note_arrival, owes_answers, start_the_turn
from conversation.models import PrivateAnswer, Seat, Talk, Utterance
from conversation.models.talks import MODEL_SIDE
from conversation.questions import questions_in


class Sent(Enum):
    STORED = auto()
    REPEATED = auto()  # The very same is stored already.
    OVERTAKEN = auto()  # Something else of theirs is stored in its place, as from another tab.
    TOO_EARLY = auto()
    TOO_LATE = auto()  # The talk is over.


def lock_seat(seat: Seat) -> tuple[Talk, list[Seat], Seat]:
    """Locks the seat's talk. A late message is taken while nothing has ended the talk, since it is wanted."""
    assert seat.talk_id
    talk, seats = lock_talk(seat.talk_id)
    keep_time(talk, seats, is_active=True)
    own = next(each for each in seats if each == seat)
    note_arrival(talk, seats, own)
    return talk, seats, own


@transaction.atomic
def say(seat: Seat, number: int, text: str) -> Sent:
    """Stores the talk's utterance with this number, which is the one that the sender's page expected."""
    talk, seats, own = lock_seat(seat)
    if number <= talk.said:
        is_same = talk.utterances.filter(number=number, seat=own, text=text).exists()
        return Sent.REPEATED if is_same else Sent.OVERTAKEN
    if own.state != Seat.State.TALKING:
        return Sent.TOO_LATE
    if number != talk.said + 1 or own.side != talk.next_side or owes_answers(talk, own):
        return Sent.TOO_EARLY
    if own.draft.pop("message", None) is not None:
        save(own, ("draft",))
    add_utterance(talk, seats, own, text)
    return Sent.STORED


def add_utterance(talk: Talk, seats: list[Seat], seat: Seat | None, text: str) -> None:
    talk.said += 1
    insert([Utterance(talk=talk, number=talk.said, seat=seat, text=text, sent_at=timezone.now())])
    if talk.said == 2 * talk.setup.turns:
        end_talk(talk, seats, Talk.Ending.FINISHED)
    else:
        start_the_turn(talk, seats)


@transaction.atomic
def answer(seat: Seat, turn: int, texts: Sequence[str]) -> Sent:
    """Stores the private answers before this turn, one for each of the setup's questions."""
    talk, seats, own = lock_seat(seat)
    if turn <= own.answered_turn:
        stored = own.answers.filter(turn=turn).order_by("pk").values_list("text", flat=True)
        return Sent.REPEATED if list(stored) == [each for each in texts if each] else Sent.OVERTAKEN
    if own.state != Seat.State.TALKING:
        return Sent.TOO_LATE
    if turn != talk.turn or not owes_answers(talk, own):
        return Sent.TOO_EARLY
    store_answers(talk, own.side, own, texts)
    own.answered_turn = turn
    own.draft = {name: text for name, text in own.draft.items() if not name.startswith("answer_")}
    save(own, ("answered_turn", "draft"))
    if own.side == talk.next_side:
        start_the_turn(talk, seats)
    return Sent.STORED


def store_answers(talk: Talk, side: int, seat: Seat | None, texts: Sequence[str]) -> None:
    PrivateAnswer.objects.bulk_create(
        PrivateAnswer(
            talk=talk,
            side=side,
            seat=seat,
            turn=talk.turn,
            position=each.position,
            about=each.about,
            text=text,
        )
        for each, text in zip(questions_in(talk.setup), texts, strict=True)
        if text
    )


@transaction.atomic
def say_as_model(talk_id: int, number: int, text: str, answers: Sequence[str] = ()) -> bool:
    """Stores the model's reply, with any inferences that it wrote first, unless the talk has moved on."""
    talk, seats = lock_talk(talk_id)
    keep_time(talk, seats, is_active=True)
    if not (talk.awaits_model and number == talk.said + 1):
        return False
    if answers:
        store_answers(talk, MODEL_SIDE, None, answers)
    add_utterance(talk, seats, None, text)
    return True


@transaction.atomic
def fail_as_model(talk_id: int, number: int, failure: str) -> None:
    talk, seats = lock_talk(talk_id)
    if talk.awaits_model and number == talk.said + 1:
        talk.failure = failure
        end_talk(talk, seats, Talk.Ending.MODEL_FAILED)
