import argparse

import benchmarks.scratch  # noqa: F401

# isort: split

from benchmarks.detection.trials import SCENARIOS, measured


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints how often a sized round finds its difference.")
    parser.add_argument("--trials", type=int, default=1_000)
    trials = parser.parse_args().trials
    print("| Scenario | Points | Contexts | Found |\n|---|---|---|---|")
    for name, scenario in SCENARIOS.items():
        found = measured(scenario, trials)
        print(f"| {name} | {scenario.points:g} | {found.contexts:,} | {found.power:.1%} |", flush=True)


if __name__ == "__main__":
    main()
