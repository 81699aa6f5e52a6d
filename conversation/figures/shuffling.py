"""How alike two answers are, and how alike they would be if they came from different talks."""

from typing import Any, NamedTuple

import numpy as np

from conversation.figures.dependence import Ties


class Scores(NamedTuple):
    """Arrays with an entry for each pair. `shuffled` is NaN for a pair that has no other to swap with."""

    matched: Any
    shuffled: Any


def dots(one: Any, other: Any) -> Any:
    return np.einsum("ij,ij->i", one, other)


def against_shuffled(guesses: Any, owns: Any, people: Any) -> Scores:
    """Takes the vectors of pairs that answer one question at one point, each from another talk.

    The baseline is exact: the mean over every swap between two talks with nobody in common. Each answer is in
    many swaps, so a pair's entry is all that its two answers add to that mean (its Hájek projection). The
    entries' mean is the baseline, and they vary as it does.
    """
    ties, guesses, owns = Ties(people), guesses.astype(float), owns.astype(float)
    others = len(people) - ties.totals(np.ones(len(people)))
    both = sum(
        dots(own, rest.sum(axis=0) - ties.totals(rest)) for own, rest in [(guesses, owns), (owns, guesses)]
    )
    shuffled, usable = np.full(len(people), np.nan), others > 0
    if usable.any():
        means = np.asarray(both)[usable] / others[usable]
        shuffled[usable] = means - means.mean() / 2
    return Scores(dots(guesses, owns), shuffled)


def against_swapped(guesses: Any, owns: Any, reverse_guesses: Any, reverse_owns: Any, people: Any) -> Any:
    """How much more two answers about one person gain over shuffled ones than two about different people.

    All four answers of a talk share its topic and its words, so those can't raise this.
    """
    scores = against_shuffled(guesses - reverse_owns, owns - reverse_guesses, people)
    return (scores.matched - scores.shuffled) / 2
