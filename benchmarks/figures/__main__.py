import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import benchmarks.scratch  # noqa: F401

# isort: split

from benchmarks.figures import conditions, finals, significance, talks
from benchmarks.figures.trials import SCENARIOS, SUBJECTS, Cell, measured


def shown(cell: Cell | None) -> str:
    return f"{round(cell.bias, 1) + 0:+.1f}, {100 * cell.coverage:.1f}" if cell else "–"


def print_tests(trials: int) -> None:
    print("| Scenario | One difference | Any of 9 | Any of 9, after Holm | Win rate | Against its interval |")
    print("|---" * 6 + "|")
    for name, scenario in significance.SCENARIOS.items():
        *rates, contradictions = significance.measured(scenario, trials)
        print(f"| {name} | {' | '.join(f'{each:.1%}' for each in rates)} | {contradictions} |", flush=True)


def print_conditions(trials: int, lead: float) -> None:
    print("| Scenario | Found | Comparison holds | Own figure holds | Against its interval |")
    print("|---" * 5 + "|")
    for name, scenario in conditions.SCENARIOS.items():
        *rates, contradictions = conditions.measured(scenario._replace(lead=lead), trials)
        print(f"| {name} | {' | '.join(f'{each:.1%}' for each in rates)} | {contradictions} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints each estimator's bias and coverage, in Markdown.")
    parser.add_argument("--trials", type=int, default=2_000)
    parser.add_argument("--p-values", action="store_true", help="print how often p is under .05 instead")
    parser.add_argument("--conditions", action="store_true", help="print that for studies with conditions")
    parser.add_argument("--lead", type=float, default=0, help="of one condition; 0.34 is about ten points")
    parser.add_argument("--finals", action="store_true", help="print what final labels do to a share")
    parser.add_argument("--talks", action="store_true", help="print the figures of conversations")
    options = parser.parse_args()
    if options.talks:
        talks.main(options.trials)
        return
    if options.finals:
        finals.main(options.trials)
        return
    if options.conditions:
        print_conditions(options.trials, options.lead)
        return
    if options.p_values:
        print_tests(options.trials)
        return
    with ProcessPoolExecutor() as pool:
        columns = list(pool.map(partial(measured, trials=options.trials), SCENARIOS.values()))
    print(f"| Figure | {' | '.join(SCENARIOS)} |\n{'|---' * (len(SCENARIOS) + 1)}|")
    for name in [*SUBJECTS, "AUROC"]:
        print(f"| {name[0].upper()}{name[1:]} | {' | '.join(shown(each.get(name)) for each in columns)} |")


if __name__ == "__main__":
    main()
