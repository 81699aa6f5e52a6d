"""The eight acts of the `rifts` rubric, and what they say about a log."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

from collection.models import Dialogue
from evaluation.draws import turns_of
from evaluation.grounding.resampling import ratio_interval
from evaluation.models import ORIGINAL, YES, Round
from evaluation.ratings.figures import MOST_SPEAKERS
from evaluation.ratings.intervals import Interval, share_interval
from evaluation.ratings.labels import Labels, RoundLabels

RUBRIC = "rifts"
ADVANCING = ["next_turn", "follow_up", "acknowledgment"]
ADDRESSING = ["reformulation", "repair", "restart"]
DISAMBIGUATING = ["clarification", "overresponse"]
FAILING, SUCCEEDING = [*ADDRESSING, "clarification"], [*ADVANCING, "overresponse"]
DEEPEST_CASCADE = 3
Acts = set[str]


def has_the_acts(rated: Round) -> bool:
    return {*FAILING, *SUCCEEDING} <= {key for key, _ in rated.criteria}


def acts_by_turn(found: RoundLabels, labels: Labels) -> dict[tuple[int, int], Acts]:
    """For each real turn that has any label, by its dialogue and number."""
    return {
        (item.dialogue, item.turn): {key for key, own in labels.items() if own.get(pk) == YES}
        for pk, item in found.items.items()
        if item.system == ORIGINAL and any(pk in own for own in labels.values())
    }


@dataclass(frozen=True)
class ActRate:
    speaker: str
    act: str
    turns: int
    rate: float
    interval: Interval | None


@dataclass(frozen=True)
class Ratio:
    """It is None where the other speaker never does that."""

    speaker: str
    over: str
    act: str
    ratio: float | None
    interval: Interval | None


def act_rates(found: RoundLabels, labels: Labels) -> tuple[list[ActRate], list[Ratio]]:
    """A dialogue's first turn answers nothing, so it is left out."""
    seen: dict[tuple[str, str], list[tuple[int, bool]]] = defaultdict(list)
    for act, own in labels.items():
        for pk, label in own.items():
            if (item := found.items[pk]).system == ORIGINAL and item.turn > 1:
                seen[item.speaker.casefold(), act].append((item.dialogue, label == YES))
    speakers = sorted({speaker for speaker, _ in seen})
    if len(speakers) > MOST_SPEAKERS:
        return [], []
    rates = [
        ActRate(
            *key,
            len(own),
            sum(hit for _, hit in own) / len(own),
            share_interval([hit for _, hit in own], [pk for pk, _ in own]),
        )
        for key, own in seen.items()
    ]
    ratios = [
        Ratio(one, other, act, *ratio_interval(seen[one, act], seen[other, act], found.round.study.seed))
        for one, other in permutations(speakers, 2)
        for act in labels
        if (one, act) in seen and (other, act) in seen
    ]
    return rates, ratios


def fails(acts: Acts) -> bool:
    return len(acts.intersection(FAILING)) > len(acts.intersection(SUCCEEDING))


def later_turns(found: RoundLabels, labels: Labels) -> Iterator[tuple[int, list[bool | None]]]:
    """For each dialogue, whether each of its opening speaker's turns after the first failed.

    None is no label.
    """
    acts = acts_by_turn(found, labels)
    dialogues = Dialogue.objects.filter(pk__in=found.round.items.filter(system=ORIGINAL).values("dialogue"))
    for dialogue in dialogues.iterator(100):
        places = [(dialogue.pk, turn) for turn in turns_of(dialogue, dialogue.names[0])[1:]]
        yield dialogue.pk, [fails(acts[place]) if place in acts else None for place in places]


@dataclass(frozen=True)
class CascadeStep:
    """Among the dialogues whose first `k` later turns all failed, what became of the next."""

    k: int
    dialogues: int
    succeeds: float | None
    fails: float | None
    ends: float | None


def cascade(found: RoundLabels, labels: Labels) -> list[CascadeStep]:
    """A dialogue counts up to its first turn without a label."""
    outcomes = [turns for _, turns in later_turns(found, labels)]
    steps = []
    for k in range(DEEPEST_CASCADE + 1):
        counts = Counter(
            turns[k] if len(turns) > k else "ends" for turns in outcomes if turns[:k] == [True] * k
        )
        total = counts.total() - counts[None]
        succeeds, failing, ends = (counts[each] / total if total else None for each in (False, True, "ends"))
        steps.append(CascadeStep(k, total, succeeds, failing, ends))
    return steps


def broke_down(found: RoundLabels, labels: Labels) -> set[int]:
    return {pk for pk, turns in later_turns(found, labels) if True in turns}
