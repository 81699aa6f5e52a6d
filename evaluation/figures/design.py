"""A round's items as arrays, with each one's weight and its chance of being among people's random labels."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from evaluation.models import Sample
from evaluation.ratings.facts import context_of
from evaluation.ratings.labels import Draw, RoundLabels

Kind = Sample.Kind
# A file's mix of speakers, dimensions or splits is no chance one if it is this many standard errors off,
# or if it lacks a kind that it should have in this many dialogues.
FAR_OFF, SURELY_SEEN = 3.3, 3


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
        # The cuts of one conversation share its turns, and so are one dialogue in every interval.
        self.dialogue = np.unique([each.conversation for each in facts], return_inverse=True)[1]
        self.writers = np.array([(each.writer, each.other_writer) for each in facts], int).reshape(-1, 2).T
        self.context = numbered(context_of(found.round, each) for each in facts)
        self.side = numbered((each.system, each.other_system) for each in facts)
        self.speaker = numbered(each.speaker for each in facts)
        self.dimension = numbered(each.dimension for each in facts)
        self.is_reply = np.array([each.is_reply for each in facts], dtype=bool)
        self.is_picked = np.array([each.is_picked for each in facts], dtype=bool)
        self.sample = np.array([each.sample for each in facts], dtype=int)
        self.samples_before = np.array([each.samples_before for each in facts], dtype=int)
        self.samples_before_text = np.array([each.samples_before_text for each in facts], dtype=int)
        self.split = numbered(each.split for each in facts)
        self.has_many_contexts = found.round.is_by_turn or found.round.is_by_question
        self.is_known = self.among(known)
        self.weight = np.ones(len(facts))
        if any(each.kind == Kind.CONTEXTS for each in found.samples):
            self.weight = self.chances_within_contexts()
        self.is_checked, self.chance = self.is_known.copy(), self.is_known.astype(float)
        # Items have the same number here if the same samples could have drawn them.
        self.frame_group = np.zeros(len(facts), dtype=int)
        self.add_chances(found)

    def among(self, keys: Collection[int]) -> Any:
        return np.isin(self.keys, list(keys))

    def chances_within_contexts(self) -> Any:
        """Each item's chance in the paper's draw, which picks a dimension and then an item under it."""
        own = numbered(zip(self.context.tolist(), self.side.tolist(), strict=True))
        alike = 1 / sizes_of(numbered(zip(own.tolist(), self.dimension.tolist(), strict=True)))
        return alike / sizes_of(own, alike)

    def add_chances(self, found: RoundLabels) -> None:
        """Adds each sample's chances of drawing what earlier ones left. Only its labelled part counts."""
        by_workers = self.among(found.by_workers)
        is_labelled, left = by_workers | self.among(found.loaded), np.ones(len(self.keys))
        for draw in found.samples:
            is_drawn = self.sample == draw.number
            if is_labelled[is_drawn].all():
                self.is_checked |= is_drawn
            elif draw.kind != Kind.UNSHUFFLED:  # A file may have picked among its items. Pages can't.
                self.is_checked |= is_drawn & (by_workers | self.among(found.reached))
            frame = self.frame_of(draw, is_drawn)
            self.frame_group = np.unique(2 * self.frame_group + frame, return_inverse=True)[1]
            strata = self.strata_of(frame, is_drawn) if draw.kind == Kind.FILE else self.side
            odds = left * frame * (self.weight if draw.kind == Kind.CONTEXTS else 1)
            odds = odds / np.maximum(sizes_of(strata, odds), 1e-12)
            self.chance += odds * sizes_of(strata, is_drawn & self.is_checked)
            left = np.maximum(left - odds * sizes_of(strata, is_drawn), 1e-9)

    def weights_of(self, is_checked: Any, group: Any) -> Any:
        """Weights by which a group's checked items stand for all of it, within each frame group."""
        weights = self.weight / np.where(self.is_checked, self.chance, 1)
        seen = sizes_of(self.frame_group, weights * is_checked)
        return weights * sizes_of(self.frame_group, self.weight * group) / np.where(seen, seen, 1)

    def frame_of(self, draw: Draw, is_drawn: Any) -> Any:
        """The items that the sample could have drawn.

        A sample whose items are all one speaker's, or all replies to base turns, speaks for no others.
        """
        is_from_round = draw.kind in {Kind.ITEMS, Kind.UNSHUFFLED}
        frame = (self.samples_before if is_from_round else self.samples_before_text) < draw.number
        if draw.dialogues:
            frame &= np.isin(self.dialogue_keys, list(draw.dialogues))
        if not (is_from_round or self.is_picked[is_drawn].any()):
            frame &= ~self.is_picked
        if draw.kind in {Kind.CONTEXTS, Kind.DIALOGUES} and self.has_many_contexts:
            for side in np.unique(self.side[is_drawn]):  # A draw needs all its systems in a context.
                frame &= sizes_of(self.context, self.side == side) > 0
        if self.is_reply[is_drawn].all():
            frame &= self.is_reply
        if len(speakers := set(self.speaker[is_drawn].tolist())) == 1:
            frame &= self.speaker == speakers.pop()
        return (frame | is_drawn) & ~self.is_known

    def strata_of(self, frame: Any, is_drawn: Any) -> Any:
        """Divides a file's sample by system, and also by each trait whose mix is too far off for chance."""
        strata, dialogues = self.side, len(set(self.dialogue[is_drawn].tolist()))
        for trait in (self.speaker, self.dimension, self.split):
            cells = numbered(zip(self.side.tolist(), trait.tolist(), strict=True))
            share = sizes_of(cells, frame) / np.maximum(sizes_of(self.side, frame), 1)
            drawn, seen = sizes_of(self.side, is_drawn), sizes_of(cells, is_drawn)
            is_lacking = (seen == 0) & (drawn > 0) & (np.minimum(drawn, dialogues) * share >= SURELY_SEEN)
            is_off = (seen > 0) & (
                np.abs(seen - drawn * share) > 1 + FAR_OFF * np.sqrt(drawn * share * (1 - share))
            )
            if (is_lacking | is_off)[frame].any():
                kinds = np.where(is_lacking | is_off, trait, -1)
                strata = numbered(zip(strata.tolist(), kinds.tolist(), strict=True))
        return strata
