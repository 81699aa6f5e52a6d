"""Made-up talks with a known truth, for the figures of common ground and of partners' ratings."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from conversation.figures.dependence import rated_mean, tested_mean
from conversation.figures.shuffling import against_shuffled, against_swapped
from evaluation.figures.intervals import Estimate, difference
from evaluation.figures.significance import holm, p_of_equal_means

DIMENSIONS, TURNS, SCALE = 16, 2, (1.0, 5.0)
PEOPLE_FOR_A_TRUTH = 60_000


class Crowd(NamedTuple):
    talks: int = 40
    people: int = 0  # They are drawn into talks at random. Without a number, each has one talk.
    skew: float = 0  # How much more often the keenest take part.
    with_model: bool = False
    missing: float = 0
    insight: float = 0.7  # How far a guess follows the other's state, at most.
    topic: float = 0  # How far all answers of a talk follow its topic.
    lead: float = 0  # Of the first of three partners, on the scale.
    leaving: float = 0  # How much likelier someone is to give no rating, for each point that it is lower.


class Cell(NamedTuple):
    bias: float
    coverage: float
    found: float  # The share of trials with p under .05.
    trials: int  # Those that gave an interval.


def seated(crowd: Crowd, random: np.random.Generator) -> Any:
    """Each talk's two people, numbered from 1. A model is 0."""
    if not crowd.people:
        people = np.arange(1, 2 * crowd.talks + 1).reshape(-1, 2)
    else:
        keenness = -crowd.skew * np.log(np.arange(1, crowd.people + 1))
        people = np.argsort(-keenness - random.gumbel(size=(crowd.talks, crowd.people)))[:, :2] + 1
    return people * [1, not crowd.with_model]


def unit(vectors: Any) -> Any:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def common_ground(crowd: Crowd, random: np.random.Generator) -> dict[str, tuple[Any, Any]]:
    """Each statistic's values and people. People differ in style, in their usual state and in insight."""
    people, shape = seated(crowd, random), (crowd.talks, 2, DIMENSIONS)
    style, nature = random.normal(size=(2, people.max() + 1, DIMENSIONS))
    insight = crowd.insight * random.uniform(size=people.max() + 1)
    insight[0], style[0], nature[0] = crowd.insight / 2, 0, 0
    shared = 0.6 + 0.6 * style[people] + crowd.topic * random.normal(size=(crowd.talks, 1, DIMENSIONS))
    state = 0.6 * nature[people] + random.normal(size=shape)
    parts, gains = defaultdict(list), []
    for _ in range(TURNS):
        owns = unit(shared + state + 0.5 * random.normal(size=shape))
        guesses = unit(shared + insight[people][..., None] * state[:, ::-1] + random.normal(size=shape))
        for side in [0] if crowd.with_model else [0, 1]:
            has = random.uniform(size=crowd.talks) >= crowd.missing
            four = guesses[has, side], owns[has, 1 - side], guesses[has, 1 - side], owns[has, side]
            matched, shuffled = against_shuffled(*four[:2], people[has])
            gains.append(np.full(crowd.talks, np.nan))
            gains[-1][has] = matched - shuffled
            parts["Shuffled"].append((shuffled, people[has]))
            parts["Gain"].append((matched - shuffled, people[has]))
            if not crowd.with_model:
                parts["Swapped"].append((against_swapped(*four, people[has]), people[has]))
    sides = len(gains) // TURNS
    parts["Change"] = [(last - first, people) for first, last in zip(gains, gains[-sides:], strict=False)]
    joined = {name: [np.concatenate(each) for each in zip(*own, strict=True)] for name, own in parts.items()}
    return {
        name: (values[~np.isnan(values)], who[~np.isnan(values)]) for name, (values, who) in joined.items()
    }


def ratings(crowd: Crowd, random: np.random.Generator) -> list[tuple[Any, Any]]:
    """Each partner's ratings, with their raters and the rated. Ratings pile up at the scale's top."""
    people = seated(crowd, random)
    kindness, charm = random.normal(size=(2, people.max() + 1))
    mood = np.zeros(crowd.talks) if crowd.with_model else np.tile(random.normal(size=crowd.talks), 2)
    if crowd.with_model:  # Each person meets the partners in turn.
        partners = np.argsort(np.argsort(people[:, 0], kind="stable")) % 3
    else:
        people, partners = np.concatenate([people, people[:, ::-1]]), np.zeros(len(mood), dtype=int)
    felt = 3.7 + crowd.lead * (partners == 0) + 0.7 * kindness[people[:, 0]] + 0.5 * mood
    felt += 0.5 * charm[people[:, 1]] * (not crowd.with_model) + 0.7 * random.normal(size=len(felt))
    values = np.clip(np.round(felt), *SCALE)
    rates = random.uniform(size=len(felt)) >= crowd.missing + crowd.leaving * (SCALE[1] - values)
    return [(values[own], people[own]) for each in set(partners) if (own := rates & (partners == each)).any()]


def cell_of(found: list[tuple[Estimate, float | None]], truth: float) -> Cell:
    shown = [(each.value or 0, each.interval, p) for each, p in found if each.interval]
    if not shown:
        return Cell(np.nan, np.nan, np.nan, 0)
    rows = [
        (value - truth, low <= truth <= high, p is not None and p < 0.05) for value, (low, high), p in shown
    ]
    bias, coverage, alarms = np.mean(rows, axis=0)
    return Cell(bias, coverage, alarms, len(shown))


def everyone(crowd: Crowd, talks: int) -> Crowd:
    return crowd._replace(talks=talks, people=0, missing=0, leaving=0)


def measured_ground(crowd: Crowd, trials: int, talks: int = PEOPLE_FOR_A_TRUTH) -> dict[str, Cell]:
    random = np.random.default_rng(0)
    truths = {name: own[0].mean() for name, own in common_ground(everyone(crowd, talks), random).items()}
    found = [common_ground(crowd, random) for _ in range(trials)]
    return {
        name: cell_of([tested_mean(*each[name]) for each in found if len(each[name][0])], truth)
        for name, truth in truths.items()
    }


def measured_ratings(crowd: Crowd, trials: int, talks: int = 10 * PEOPLE_FOR_A_TRUTH) -> dict[str, Cell]:
    """The truth is what everyone would have said, whether they rated or not."""
    random = np.random.default_rng(0)
    truths = [values.mean() for values, _ in ratings(everyone(crowd, talks), random)]
    found: dict[str, list[tuple[Estimate, float | None]]] = defaultdict(list)
    for _ in range(trials):
        given = ratings(crowd, random)
        means = [rated_mean(*each, 2 * crowd.talks + crowd.people + 1, SCALE) for each in given]
        if len(means) < len(truths):
            continue
        found["Mean"].append((means[0], None))
        if crowd.with_model:
            tests = [p_of_equal_means(means[a], means[b]) for a, b in [(0, 1), (0, 2), (1, 2)]]
            found["Difference"].append((gap := difference(means[0], means[1]), tests[0]))
            found["After Holm"].append((gap, min((p for p in holm(tests) if p is not None), default=None)))
    return {name: cell_of(own, truths[0] - (name != "Mean" and truths[1])) for name, own in found.items()}


CROWDS = {
    "10 conversations": Crowd(10),
    "40 conversations": Crowd(),
    "200 conversations": Crowd(200),
    "30% missing": Crowd(missing=0.3),
    "30 people in 100": Crowd(100, 30),
    "15 people in 60": Crowd(60, 15),
    "A few do most": Crowd(100, 60, skew=0.8, missing=0.1),
    "A model, 30 people in 90": Crowd(90, 30, with_model=True),
    "A model, 6 people in 36": Crowd(36, 6, with_model=True),
    "A model, a few do most": Crowd(120, 60, skew=1, with_model=True, missing=0.2),
    "A model, one each": Crowd(45, with_model=True, missing=0.2),
}


def shown(cell: Cell | None) -> str:
    return f"{cell.bias:+.3f}, {cell.coverage:.1%}" if cell and cell.trials else "–"


def alarms(cell: Cell | None) -> str:
    return f"{cell.found:.1%}" if cell and cell.trials else "–"


def main(trials: int) -> None:
    """Cells have the bias and the coverage, or how often p is under .05 where there is no effect."""
    print("| Scenario | Shuffled | Gain | Swapped | No gain | No change | Swapped, topic alone | Trials |")
    print("|---" * 8 + "|")
    for name, crowd in CROWDS.items():
        real, null, topical = (
            measured_ground(each, trials)
            for each in (crowd, crowd._replace(insight=0), crowd._replace(insight=0, topic=1))
        )
        cells = [shown(real.get(each)) for each in ("Shuffled", "Gain", "Swapped")]
        cells += map(alarms, [null["Gain"], real["Change"], topical.get("Swapped")])
        print(f"| {name} | {' | '.join(cells)} | {real['Gain'].trials} |", flush=True)
    print("\n| Scenario | Mean | Difference | No difference | Any of 3, after Holm |\n" + "|---" * 5 + "|")
    leavers = {"A model, the bored don't rate": Crowd(90, 30, with_model=True, leaving=0.2)}
    for name, crowd in (CROWDS | leavers).items():
        real, null = (measured_ratings(crowd._replace(lead=each), trials) for each in (0.5, 0))
        cells = [shown(real.get(each)) for each in ("Mean", "Difference")]
        cells += [alarms(null.get(each)) for each in ("Difference", "After Holm")]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
