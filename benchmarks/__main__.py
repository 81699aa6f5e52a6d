"""Measures Reflect beside Turkle, on servers of its own: make bench [ARGS='--only claims']"""

import argparse
import os
import signal
import sys
from pathlib import Path

from benchmarks import commands, serving
from benchmarks.table import Row, markdown
from tests.support.postgres import own_cluster
from tests.support.site import ROOT

PARTS = ["throughput", "claims", "crowd", "files", "selection"]
LONGEST_RUN_MINUTES = 30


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
    options = parser.parse_args()
    signal.signal(signal.SIGALRM, give_up)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.alarm(60 * LONGEST_RUN_MINUTES)

    rows: list[Row] = []
    with own_cluster() as cluster:
        parts = {
            "throughput": serving.throughput(cluster.url, options.sizes, options.seconds),
            "claims": serving.claims(cluster.url, options.sizes[0]),
            "crowd": serving.launch_day(cluster.url),
            "files": commands.load_and_export(),
            "selection": commands.selection(options.dialogues),
        }
        try:
            for name in options.only:
                print(f"Measuring: {name}", file=sys.stderr)
                rows.extend(parts[name])
        finally:
            print(markdown(rows))


main()
