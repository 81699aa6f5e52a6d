import argparse

import benchmarks.scratch  # noqa: F401

# isort: split

from benchmarks.detection import conditions
from benchmarks.detection.trials import SCENARIOS, measured


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints how often a sized round finds its difference.")
    parser.add_argument("--trials", type=int, default=1_000)
    parser.add_argument("--conditions", action="store_true", help="try studies with conditions instead")
    options = parser.parse_args()
    print("| Scenario | Points | Contexts | Found |\n|---|---|---|---|")
    for name, design in conditions.SCENARIOS.items() if options.conditions else []:
        points, power = conditions.measured(design, options.trials)
        print(f"| {name} | {points:g} | {design.contexts:,} | {power:.1%} |", flush=True)
    for name, scenario in [] if options.conditions else SCENARIOS.items():
        found = measured(scenario, options.trials)
        print(f"| {name} | {scenario.points:g} | {found.contexts:,} | {found.power:.1%} |", flush=True)


if __name__ == "__main__":
    main()
