"""How alike a guess about someone is to what they say of themselves, against pairs from different talks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from collection.models import Study
from conversation.figures.dependence import NOBODY, tested_mean
from conversation.figures.shuffling import against_shuffled, against_swapped
from conversation.figures.similarity import Vectors
from conversation.pairs import Pair, who_guesses
from evaluation.figures.records import Counts, Figure, Measure, Source, Subject
from quality.reports.disclosure import model_name

COMMON_GROUND = "common ground"
PAIRED, SHUFFLED, SAME_TALK = "", "shuffled", "same conversation"
ALL_TURNS = "all turns"
COLUMNS = {
    (Measure.SIMILARITY, PAIRED): "Paired",
    (Measure.SIMILARITY, SHUFFLED): "Shuffled",
    (Measure.SIMILARITY_GAIN, SHUFFLED): "Gain",
    (Measure.SIMILARITY_GAIN, SAME_TALK): "Gain beyond the topic",
}


class Scored(NamedTuple):
    """Pairs that answer one question at one turn, from one side. `columns` follow `COLUMNS`."""

    people: Any
    columns: list[Any]


def people_of(pairs: Sequence[Pair]) -> Any:
    ids = (filter(None, [each.guess.worker_id, each.own.worker_id]) for each in pairs)
    return np.array([[*own, NOBODY][:2] for own in ids])


def scored(pairs: Sequence[Pair], vectors: Vectors, reverses: dict[Pair, Pair]) -> Scored:
    people = people_of(pairs)
    guesses, owns = (np.array([vectors[each][half] for each in pairs]) for half in (0, 1))
    matched, shuffled = against_shuffled(guesses, owns, people)
    beyond, has = np.full(len(pairs), np.nan), np.array([each in reverses for each in pairs])
    if has.any():
        others = [vectors[reverses[each]] for each in pairs if each in reverses]
        their_guesses, their_owns = (np.array([each[half] for each in others]) for half in (0, 1))
        beyond[has] = against_swapped(guesses[has], owns[has], their_guesses, their_owns, people[has])
    return Scored(people, [matched, shuffled, matched - shuffled, beyond])


def reverses_among(pairs: Sequence[Pair]) -> dict[Pair, Pair]:
    """Finds, where two people guessed about each other, each pair's counterpart about the other person."""
    mutual = [each for each in pairs if each.is_between_people and not each.is_on_situation]
    by_place = {(each.talk_id, each.turn, each.position, each.guess.side): each for each in mutual}
    found = {each: by_place.get((*place[:3], 1 - place[3])) for place, each in by_place.items()}
    return {each: other for each, other in found.items() if other}


def figures_of(subject: Subject, source: Source, groups: Sequence[Scored]) -> Iterator[Figure]:
    people = np.concatenate([each.people for each in groups])
    for number, (measure, against) in enumerate(COLUMNS):
        values = np.concatenate([each.columns[number] for each in groups])
        if (known := ~np.isnan(values)).any():
            estimate, p = tested_mean(values[known], people[known])
            own, is_gain = subject._replace(measure=measure, against=against), measure != Measure.SIMILARITY
            yield Figure(
                own, source, estimate, Counts(int(known.sum())), True, p_value=p if is_gain else None
            )


def common_ground(study: Study, vectors: Vectors) -> Iterator[Figure]:
    """Gives figures for each kind of guesser, question and turn, and over all of a question's turns."""
    partners, reverses = dict(study.partners.values_list("pk", "name")), reverses_among(list(vectors))
    alike: dict[tuple[str, int, str], dict[tuple[int, int], list[Pair]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for each in vectors:
        who = who_guesses(each, partners[each.partner_id])
        alike[who, each.position, each.dimension][each.turn, each.guess.side].append(each)
    source = Source(model_name(study.model))
    for (who, _, dimension), own in sorted(alike.items()):
        subject = Subject(Measure.SIMILARITY, COMMON_GROUND, who, dimension)
        by_turn = defaultdict(list)
        for (turn, _side), pairs in sorted(own.items()):
            by_turn[f"turn {turn}"].append(scored(pairs, vectors, reverses))
        if len(by_turn) > 1:
            by_turn[ALL_TURNS] = [each for groups in by_turn.values() for each in groups]
        for name, groups in by_turn.items():
            yield from figures_of(subject._replace(split=name), source, groups)
