"""A round's items as arrays, with each one's weight and its chance of being among people's random labels."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from evaluation.models import Sample
from evaluation.ratings.labels import Draw, RoundLabels, context_of

MOST_SPEAKERS = 12
Kind = Sample.Kind


def numbered(keys: Iterable[object]) -> Any:
    """A number from 0 for each distinct key."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=int)


def sizes_of(groups: Any, weights: Any = None) -> Any:
    """For each item, the size or weight of its group."""
    return np.bincount(groups, weights)[groups]


class Design:
    """Every array has an entry for each item, in the order of `keys`.

    `known` has the items whose value needs no label, such as a prompt that a model refused.
    """

    def __init__(self, found: RoundLabels, known: Collection[int] = ()) -> None:
        facts, self.keys = found.items.values(), np.array(list(found.items), dtype=int)
        self.dialogue_keys = np.array([each.dialogue for each in facts], dtype=int)
        self.dialogue = np.unique(self.dialogue_keys, return_inverse=True)[1]
        self.context = numbered(context_of(found.round, each) for each in facts)
        self.side = numbered((each.system, each.other_system) for each in facts)
        self.speaker = numbered(each.speaker for each in facts)
        self.dimension = numbered(each.dimension for each in facts)
        self.is_reply = np.array([each.is_reply for each in facts], dtype=bool)
        self.sample = np.array([each.sample for each in facts], dtype=int)
        self.samples_before = np.array([each.samples_before for each in facts], dtype=int)
        self.is_known = self.among(known)
        self.weight = np.ones(len(facts))
        if any(each.kind == Kind.CONTEXTS for each in found.samples):
            self.weight = self.chances_within_contexts()
        self.is_checked, self.chance = self.is_known.copy(), self.is_known.astype(float)
        self.add_chances(found)

    def among(self, keys: Collection[int]) -> Any:
        return np.isin(self.keys, list(keys))

    def chances_within_contexts(self) -> Any:
        """The paper's draw picks a dimension, and then one of the system's items under it."""
        own = numbered(zip(self.context.tolist(), self.side.tolist(), strict=True))
        alike = 1 / sizes_of(numbered(zip(own.tolist(), self.dimension.tolist(), strict=True)))
        return alike / sizes_of(own, alike)

    def add_chances(self, found: RoundLabels) -> None:
        """Each sample drew from what earlier ones left. Its labelled part counts as a smaller sample."""
        by_workers = self.among(found.by_workers)
        is_labelled, left = by_workers | self.among(found.loaded), np.ones(len(self.keys))
        for draw in found.samples:
            is_drawn = self.sample == draw.number
            if is_labelled[is_drawn].all():
                self.is_checked |= is_drawn
            elif draw.kind != Kind.UNSHUFFLED:  # A file may have picked among its items. Workers can't.
                self.is_checked |= is_drawn & by_workers
            odds = left * self.frame_of(draw, is_drawn) * (self.weight if draw.kind == Kind.CONTEXTS else 1)
            odds = odds / np.maximum(sizes_of(self.side, odds), 1e-12)
            self.chance += odds * sizes_of(self.side, is_drawn & self.is_checked)
            left = np.maximum(left - odds * sizes_of(self.side, is_drawn), 1e-9)

    def frame_of(self, draw: Draw, is_drawn: Any) -> Any:
        """The items that the sample could have drawn.

        A sample whose items are all one speaker's, or all replies to base turns, speaks for no others.
        """
        if draw.kind in {Kind.ITEMS, Kind.UNSHUFFLED}:
            frame = self.samples_before < draw.number
        else:
            frame = np.isin(self.dialogue_keys, list(draw.dialogues))
        traits = [self.is_reply] * bool(self.is_reply[is_drawn].all())
        if len(set(self.speaker[is_drawn])) == 1:
            traits.append(self.speaker)
        if draw.kind == Kind.FILE:  # Nothing else says what its items were drawn from.
            traits += [self.dimension, *[self.speaker] * int(self.speaker.max(initial=0) < MOST_SPEAKERS)]
        for trait in traits:
            frame &= np.isin(trait, trait[is_drawn])
        return (frame | is_drawn) & ~self.is_known
