"""A talk as a researcher or a reviewer reads it. It names people by their pseudonyms alone."""

from collections import defaultdict
from typing import NamedTuple

from collection.models.dialogues import shown_name
from conversation.models import About, Seat, Talk
from conversation.questions import questions_in


class Side(NamedTuple):
    number: int
    role: str
    situation: str
    seat: Seat | None  # A model has none.


class AnswerRow(NamedTuple):
    """Both sides' answers to one question about one of them, or about the situation."""

    dimension: str
    subject: str
    texts: list[str]


class ShownTurn(NamedTuple):
    number: int
    answers: list[AnswerRow]
    said: list[tuple[Side, str]]


class Transcript(NamedTuple):
    talk: Talk
    sides: list[Side]
    turns: list[ShownTurn]


def transcript_of(talk: Talk) -> Transcript:
    seats = {each.side: each for each in talk.seats.select_related("worker")}
    sides = [Side(n, shown_name(talk.roles[n]), talk.situations[n], seats.get(n)) for n in range(2)]
    answers, said = answer_rows(talk, sides), defaultdict(list)
    for each in talk.utterances.all():
        said[each.turn].append((sides[each.side], each.text))
    turns = [ShownTurn(turn, answers[turn], said[turn]) for turn in sorted({*answers, *said})]
    return Transcript(talk, sides, turns)


def answer_rows(talk: Talk, sides: list[Side]) -> defaultdict[int, list[AnswerRow]]:
    dimensions = {each.position: each.dimension for each in questions_in(talk.setup)}
    subjects = [*(each.role for each in sides), ""]
    texts = defaultdict[tuple[int, int, int], list[str]](lambda: ["", ""])
    for each in talk.answers.all():
        subject = {About.SELF: each.side, About.OTHER: 1 - each.side}.get(About(each.about), -1)
        texts[each.turn, each.position, subject][each.side] = each.text
    rows = defaultdict(list)
    for (turn, position, subject), both in sorted(texts.items()):
        rows[turn].append(AnswerRow(dimensions[position], subjects[subject], both))
    return rows
