"""Measures Reflect beside Turkle and Potato, on servers of its own: make bench [ARGS='--only claims']"""

import argparse
import os
import signal
import sys
from itertools import chain
from pathlib import Path

from benchmarks import commands, costs, every_action, large_jobs, researcher, serving, talks
from benchmarks.table import Row, markdown
from tests.support.postgres import own_cluster
from tests.support.site import ROOT

PARTS = ["throughput", "claims", "crowd", "costs", "files", "selection", "memory"]
PARTS += ["bulk", "loads", "download", "pages", "large", "exports", "models", "conversations"]
DATABASES = ["sqlite", "postgresql"]
LONGEST_RUN_MINUTES = 120


def give_up(*_: object) -> None:
    sys.exit(f"The benchmark was stopped after {LONGEST_RUN_MINUTES} minutes.")


def main() -> None:
    data = os.environ.get("REFLECT_TEST_DATA")
    usual = Path(data, "commonsense_dialogues_valid.json") if data else ROOT / "fixtures/dialogues.jsonl"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seconds", type=int, default=15, help="the length of each load")
    parser.add_argument("--sizes", type=int, nargs="+", default=[30_000, 300_000], help="multiples of 600")
    parser.add_argument("--dialogues", type=Path, default=usual, help="the file to select base turns in")
    parser.add_argument(
        "--items", type=int, nargs="+", default=[10_000, 100_000], help="for a model to answer"
    )
    parser.add_argument(
        "--databases",
        nargs="+",
        choices=DATABASES,
        default=DATABASES,
        help="for `bulk` and the parts after it",
    )
    options = parser.parse_args()
    signal.signal(signal.SIGALRM, give_up)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.alarm(60 * LONGEST_RUN_MINUTES)

    rows: list[Row] = []
    with own_cluster() as cluster:
        databases = [cluster.url if name == "postgresql" else None for name in options.databases]
        parts = {
            "bulk": chain.from_iterable(map(every_action.bulk_actions, databases)),
            "loads": chain.from_iterable(map(large_jobs.loads, databases)),
            "download": chain.from_iterable(map(large_jobs.download, databases)),
            "pages": chain.from_iterable(map(large_jobs.pages, databases)),
            "memory": large_jobs.memory_by_file_type(),
            "large": chain.from_iterable(map(researcher.large_studies, databases)),
            "exports": chain.from_iterable(map(researcher.exports, databases)),
            "models": chain.from_iterable(researcher.model_calls(each, options.items) for each in databases),
            "conversations": chain.from_iterable(map(talks.conversations, databases)),
            "throughput": serving.throughput(cluster.url, options.sizes, options.seconds),
            "claims": serving.claims(cluster.url, options.sizes[0]),
            "crowd": serving.launch_day(cluster.url),
            "costs": chain.from_iterable(costs.costs(cluster.url, n, options.seconds) for n in options.sizes),
            "files": commands.load_and_export(),
            "selection": chain(commands.selection(options.dialogues), commands.first_load()),
        }
        try:
            for name in options.only:
                print(f"Measuring: {name}", file=sys.stderr)
                rows.extend(parts[name])
        finally:
            print(markdown(rows))


main()
