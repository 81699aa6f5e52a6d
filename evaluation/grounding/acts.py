"""The eight acts of the `rifts` rubric, and what they say about a log."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import compress, permutations

import numpy as np

from evaluation.draws import turns_of
from evaluation.figures.estimator import Estimator, combined
from evaluation.figures.intervals import Observed, mean_of, ratio
from evaluation.figures.records import Counts, Figure, Measure, Source, Subject, ranked
from evaluation.figures.scopes import Column
from evaluation.figures.shares import main_speakers
from evaluation.models import ORIGINAL, YES, Round
from evaluation.ratings.candidates import Place
from evaluation.ratings.labels import PEOPLE, RoundLabels

RUBRIC = "rifts"
ADVANCING = ["next_turn", "follow_up", "acknowledgment"]
ADDRESSING = ["reformulation", "repair", "restart"]
DISAMBIGUATING = ["clarification", "overresponse"]
FAILING, SUCCEEDING = [*ADDRESSING, "clarification"], [*ADVANCING, "overresponse"]
DEEPEST_CASCADE = 3
OUTCOMES = SUCCEEDS, FAILS, ENDS = "succeeds", "fails", "ends"
# Labels on scattered turns reach long dialogues more often, so a cascade needs nearly whole ones.
LEAST_SHARE_OF_TURNS = 0.9
Acts = set[str]
LaterTurns = dict[int, list[int]]  # For each dialogue, its opening speaker's turns after the first.


def acts_by_turn(found: RoundLabels, name: str) -> dict[Place, Acts | None]:
    """For each real turn with the labeller's labels on all acts. None where people leave one undecided.

    Labels on a few acts would make the others seem absent. `overresponse` may lack, being only a reply's.
    """
    labels = found.by_labeller()[name]
    answered = found.votes if name == PEOPLE else labels
    needed = answered.keys() & {*FAILING, *ADVANCING}
    return {
        (item.dialogue, item.turn): None
        if any(pk not in labels[key] for key in keys)
        else {key for key in keys if labels[key][pk] == YES}
        for pk, item in found.items.items()
        if item.system == ORIGINAL and needed <= (keys := {key for key, own in answered.items() if pk in own})
    }


def act_figures(estimator: Estimator) -> Iterator[Figure]:
    """Each act's rate by speaker, and their ratios. A first turn answers nothing, so it is left out."""
    later = estimator.where(lambda each: each.system == ORIGINAL and each.turn > 1)
    turns = {name: later & estimator.having(speaker=name) for name in sorted(main_speakers(estimator))}
    for act in estimator.found.votes:
        read, rates = estimator.reader(act, {YES: 1}), {}
        for name, group in turns.items():
            subject = Subject(Measure.ACT_RATE, "speaker", name, act)
            own = ranked(estimator.mean(subject, source, read, group) for source in estimator.sources)
            rates[name] = {each.source: each for each in own if each.counts.items}
            yield from own
        for one, other in permutations(turns, 2):
            subject = Subject(Measure.RATIO, "speaker", one, act, against=other)
            yield from ranked(
                combined(subject, [each, rates[other][source]], ratio)
                for source, each in rates[one].items()
                if source in rates[other]
            )


def fails(acts: Acts) -> bool:
    """As in the paper's notebook, a turn that does anything to succeed also counts as a next turn."""
    succeeding = acts.intersection(SUCCEEDING)
    return len(acts.intersection(FAILING)) > len(succeeding and succeeding | {"next_turn"})


def later_turns(rated: Round) -> LaterTurns:
    return {
        each.pk: turns_of(each, each.names[0])[1:]
        for each in rated.study.dialogues.filter(withdrawn=False).iterator(100)
    }


def cascade_subject(k: int, outcome: str) -> Subject:
    """Among the dialogues whose first `k` later turns all failed, the share whose next has this outcome."""
    return Subject(Measure.CASCADE, "failures", str(k), option=outcome)


def cascade_figures(estimator: Estimator, later: LaterTurns) -> Iterator[Figure]:
    figures = [each for name in estimator.labels for each in cascade_by(estimator, name, later)]
    # Each step is part of the one before it, so all headlines are by one labeller.
    first = ranked(each for each in figures if each.subject == cascade_subject(0, FAILS))
    order = [each.source for each in first]
    for each in sorted(figures, key=lambda each: order.index(each.source)):
        yield Figure(each.subject, each.source, each.estimate, each.counts, each.source == order[0])


def whole_dialogues(
    estimator: Estimator, name: str, acts: Collection[Place], later: LaterTurns
) -> tuple[list[int], bool]:
    """The dialogues that the labeller labelled from their start, and whether a random draw chose them."""
    by_sample, offered = defaultdict(set), defaultdict(set)
    for each in (each for each in estimator.facts if each.dialogue in later and each.system == ORIGINAL):
        number = each.sample if name == PEOPLE else 0
        offered[number].add((each.dialogue, each.turn))
        if (each.dialogue, each.turn) in acts:
            by_sample[number].add(each.dialogue)

    def is_whole(dialogues: set[int], places: Collection[Place]) -> bool:
        are_there = [(pk, later[pk][0]) in places for pk in dialogues if later[pk]]
        return sum(are_there) >= LEAST_SHARE_OF_TURNS * len(are_there) > 0

    # The first few tasks of a scattered sample can look whole by chance, so all that it drew must too.
    whole = {
        number: own
        for number, own in by_sample.items()
        if is_whole(own, acts)
        and (not number or is_whole({pk for pk, _ in offered[number]}, {*offered[number], *acts}))
    }
    drawn = set[int]().union(*(own for number, own in whole.items() if number))
    found = sorted(drawn or whole.get(0, set()))
    with_opening = {pk for pk, turn in acts if turn <= 2}.intersection(found)
    if len(with_opening) < (1 - LEAST_SHARE_OF_TURNS) * len(found):
        # Labels on later turns alone can't reach a dialogue that has none, so those are added in proportion.
        ending = [pk for pk, turns in later.items() if not turns and pk not in found]
        found += ending[: round(len(ending) * len(found) / sum(map(bool, later.values())))]
    return found, bool(drawn)


def cascade_by(estimator: Estimator, name: str, later: LaterTurns) -> Iterator[Figure]:
    real = estimator.having(system=ORIGINAL) & estimator.counted[name]
    places = {(each.dialogue, each.turn) for each in compress(estimator.facts, real)}
    acts = {place: own for place, own in acts_by_turn(estimator.found, name).items() if place in places}
    turns = real & estimator.where(lambda each: each.turn in later.get(each.dialogue, ()))
    labelled = estimator.where(lambda each: (each.dialogue, each.turn) in acts)
    scope = estimator.scope(name, turns, Column(None, labelled))
    left, is_drawn = whole_dialogues(estimator, name, acts, later)
    random = scope.random and (is_drawn or not scope.is_sample)
    for k in range(DEEPEST_CASCADE + 1):
        coming = [(pk, later[pk][k]) for pk in left if len(later[pk]) > k]
        failed = {place[0]: fails(own) for place in coming if (own := acts.get(place)) is not None}
        if not left or (coming and not failed):
            return
        ending = len(left) - len(coming)
        outcomes = np.array([*(FAILS if each else SUCCEEDS for each in failed.values()), *[ENDS] * ending])
        # An ending needs no label, so the decided turns must stand for all that came.
        weights = np.where(outcomes == ENDS, 1, len(coming) / max(1, len(failed)))
        unlabelled = sum(place not in acts for place in coming)
        undecided = len(coming) - len(failed) - unlabelled
        counts = Counts(len(outcomes), 0, undecided, max(unlabelled, scope.missing), random)
        for outcome in OUTCOMES:
            seen = Observed(1.0 * (outcomes == outcome), weights, np.arange(len(outcomes)), len(outcomes))
            yield Figure(cascade_subject(k, outcome), Source(name), mean_of(seen), counts)
        left = [pk for pk, has_failed in failed.items() if has_failed]


def broke_down(found: RoundLabels, name: str) -> set[int]:
    acts = acts_by_turn(found, name)
    return {
        pk
        for pk, turns in later_turns(found.round).items()
        if any(fails(acts.get((pk, turn)) or set()) for turn in turns)
    }
