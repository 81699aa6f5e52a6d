"""Pairs of private answers that should agree if the two sides of a talk have common ground."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import QuerySet

from collection.models import Study
from conversation.counting import counted_talks
from conversation.models import About, PrivateAnswer, Setup, Talk
from conversation.questions import questions_in


class Half(NamedTuple):
    answer_id: int
    side: int
    worker_id: int | None  # None for a model.
    role: str
    text: str


class Pair(NamedTuple):
    """`guess` is what one side says of the other, and `own` what the other says of themselves.

    Where the question is about the situation, they are the first side's answer and the second's.
    """

    talk_id: int
    partner_id: int
    turn: int
    position: int
    dimension: str
    is_on_situation: bool
    guess: Half
    own: Half

    @property
    def is_between_people(self) -> bool:
        return bool(self.guess.worker_id and self.own.worker_id)


def who_guesses(pair: Pair, partner: str) -> str:
    """Names who wrote a pair. A model has seen one message more than its person, so kinds aren't pooled."""
    if pair.is_between_people:
        return "people about each other"
    if pair.is_on_situation:
        return f"a person and the model {partner}"
    return (
        f"a person about the model {partner}"
        if pair.guess.worker_id
        else f"the model {partner} about a person"
    )


def pairs_of(study: Study) -> list[Pair]:
    """Lists the pairs in the study's finished talks, by talk, turn, question and the side that guesses."""
    return list(pairs_in(counted_talks(study)))


def pairs_in(talks: QuerySet[Talk]) -> Iterator[Pair]:
    setups = Setup.objects.filter(pk__in=talks.values("setup"))
    dimensions = {(each.pk, own.position): own.dimension for each in setups for own in questions_in(each)}
    facts: dict[int, list[Any]] = {
        pk: rest for pk, *rest in talks.values_list("pk", "setup", "partner", "roles")
    }
    answers = PrivateAnswer.objects.filter(talk__in=talks.values("pk"))
    rows = answers.values_list("talk", "turn", "position", "side", "about", "pk", "seat__worker", "text")
    halves = {
        (talk, turn, position, side, about): Half(pk, side, worker, facts[talk][-1][side], text)
        for talk, turn, position, side, about, pk, worker, text in rows.iterator()
        if talk in facts and text.strip()
    }
    for (talk, turn, position, side, about), guess in sorted(halves.items()):
        is_on_situation = about == About.BOTH
        if about == About.SELF or (is_on_situation and side):
            continue
        if own := halves.get((talk, turn, position, 1 - side, about if is_on_situation else About.SELF)):
            setup, partner, _ = facts[talk]
            dimension = dimensions[setup, position]
            yield Pair(talk, partner, turn, position, dimension, is_on_situation, guess, own)
