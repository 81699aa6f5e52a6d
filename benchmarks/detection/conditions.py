"""Whether a study with conditions finds the difference that its quote says it can detect."""

from collections import Counter
from statistics import median

import numpy as np

from benchmarks.figures import conditions
from benchmarks.figures.conditions import CONTROL, TREATED, Scenario
from evaluation.figures import crowds, power

PILOT_CONTEXTS, PILOTS = 100, 25
SCENARIOS = {
    "3 writers each": Scenario((3, 3), spread=(0.33, 0.33)),
    "6 writers each": Scenario((6, 6), spread=(0.33, 0.33)),
    "6 each, one does half": Scenario((6, 6), spread=(0.33, 0.33), decay=0.5),
    "6 each, far apart": Scenario((6, 6)),
    "30 writers each": Scenario((30, 30), 600, spread=(0.33, 0.33)),
    "6 each, scale": Scenario((6, 6), spread=(0.33, 0.33), kind="scale"),
    "6 each, pairs": Scenario((6, 6), spread=(0.33, 0.33), kind="preference"),
}


def quoted_points(scenario: Scenario, seed: int) -> float:
    """What the product says that the scenario's round can detect, going by a made-up pilot."""
    pilot = conditions.labelled(scenario._replace(contexts=PILOT_CONTEXTS), seed)
    facts, _ = conditions.replies_of(scenario, np.random.default_rng(seed))
    loads = Counter((each.system, each.writer) for each in facts)
    loads += Counter((each.other_system, each.other_writer) for each in facts)
    workloads = {name: [n for (own, _), n in loads.items() if own == name] for name in (CONTROL, TREATED)}
    spreads = power.piloted_spreads(pilot.round, pilot)
    spreads = crowds.with_crowds(spreads, workloads, crowds.piloted_between(pilot))
    return power.detectable_points(spreads, power.Size(scenario.contexts), 100) or 100


def measured(scenario: Scenario, trials: int) -> tuple[float, float]:
    """The median of the pilots' quotes, and how often a true difference of that size is found."""
    points = median(quoted_points(scenario, seed) for seed in range(trials, trials + PILOTS))
    return points, conditions.measured(conditions.leading_by(scenario, points), trials).found
