"""The measures of commands: load, export and selection."""

import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import sample_files
from benchmarks.table import Row
from tests.support.site import ROOT, Site

SIZES = (6_000, 60_000)


def timed(site: Site, *arguments: object) -> tuple[float, float]:
    """A command's seconds and peak megabytes."""
    began = time.perf_counter()
    _, status, usage = os.wait4(site.start(*arguments).pid, 0)
    assert status == 0, site.logged()
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6


def load_and_export() -> Iterator[Row]:
    runs: dict[str, list[tuple[float, float]]] = {"Load": [], "Export": []}
    for size in SIZES:
        with TemporaryDirectory() as folder, Site(Path(folder), None) as site:
            site.call("benchmarks.probes.seed", size, 1)
            runs["Export"].append(timed(site, "export", "s", "-o", "out.jsonl"))
            runs["Load"].append(
                timed(site, "load", "new", sample_files.dialogues(site.folder / "in.jsonl", size))
            )
    for name, ((seconds, memory), (more_seconds, more_memory)) in runs.items():
        measure = f"{name}, {SIZES[0]:,} and {SIZES[1]:,} dialogues"
        yield Row(measure, f"{seconds:.1f} s, {more_seconds:.1f} s", "linear", more_seconds <= 12 * seconds)
        if name != "Load":
            is_flat = more_memory < min(200, 1.2 * memory)
            yield Row("  peak memory", f"{memory:.0f} MB, {more_memory:.0f} MB", "flat, 200 MB", is_flat)


def selection(dialogues: Path) -> Iterator[Row]:
    with TemporaryDirectory() as folder, Site(Path(folder), None) as site:
        run = site.call("benchmarks.probes.selection", str(dialogues.resolve()))
    gain = run["one_by_one"] / run["ours"]
    result = f"{run['ours']:.1f} s against {run['one_by_one']:.1f} s: {gain:.1f} times"
    yield Row(f"Selection, {run['all']:,} dialogues", result, "3 times", gain >= 3)
    yield Row("  the same picks", f"{run['same']:,}", "all", run["same"] == run["all"])


def first_load() -> Iterator[Row]:
    """The model is cached, and the home is new."""
    seconds = []
    for _ in range(3):
        with TemporaryDirectory() as folder, Site(Path(folder), None) as site:
            seconds.append(timed(site, "load", "s", ROOT / "fixtures/dialogues.jsonl")[0])
    usual = statistics.median(seconds)
    yield Row("A first `load` of 30 dialogues", f"{usual:.1f} s", "8 s", usual < 8)
