import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import benchmarks.scratch  # noqa: F401

# isort: split

from benchmarks.figures.trials import SCENARIOS, SUBJECTS, Cell, measured


def shown(cell: Cell | None) -> str:
    return f"{round(cell.bias, 1) + 0:+.1f}, {100 * cell.coverage:.1f}" if cell else "–"


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints each estimator's bias and coverage, in Markdown.")
    parser.add_argument("--trials", type=int, default=2_000)
    with ProcessPoolExecutor() as pool:
        columns = list(pool.map(partial(measured, trials=parser.parse_args().trials), SCENARIOS.values()))
    print(f"| Figure | {' | '.join(SCENARIOS)} |\n{'|---' * (len(SCENARIOS) + 1)}|")
    for name in [*SUBJECTS, "AUROC"]:
        print(f"| {name[0].upper()}{name[1:]} | {' | '.join(shown(each.get(name)) for each in columns)} |")


if __name__ == "__main__":
    main()
