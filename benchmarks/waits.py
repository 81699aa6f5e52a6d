"""How long workers wait while a researcher does something."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.traffic import ReflectWorker, Writer
from tests.support.site import Site

PAPER = 600
PROBES = "benchmarks.researcher_probes"
PAUSE_SECONDS = 0.1


class Measured(NamedTuple):
    longest_wait: float
    seconds: float


@contextmanager
def installation(postgres: str | None, times: int = 0) -> Iterator[Site]:
    """Has the finished study `s`, of this many times the paper's 600 dialogues."""
    with TemporaryDirectory() as folder, Site(Path(folder), postgres) as site:
        site.env["REFLECT_FLAGS"] = "true"
        if times:
            site.call("benchmarks.probes.seed", times * PAPER, 1)
        yield site


def database_of(postgres: str | None) -> str:
    return "PostgreSQL" if postgres else "SQLite"


def start_workers(site: Site, writers: int = 1) -> list[ReflectWorker]:
    """Serves the site. Returns a Stage 2 worker in another study, and then Stage 1 workers in `s`."""
    other, own = site.call(f"{PROBES}.other_study"), site.call(f"{PROBES}.open_stage_1")
    site.serve()
    workers = [ReflectWorker(site.url + other, "steady")]
    workers += [Writer(site.url + own, f"writer{number}") for number in range(writers)]
    for worker in workers:
        worker.consent()
    return workers


def while_working(workers: Sequence[ReflectWorker], action: Callable[[], object]) -> Measured:
    """Has each worker submit and read the next task, again and again, while the action runs."""

    def longest_wait(worker: ReflectWorker) -> float:
        longest = 0.0
        while not running.done():
            clicked = time.perf_counter()
            worker.submit()
            worker.read()
            longest = max(longest, time.perf_counter() - clicked)
            time.sleep(PAUSE_SECONDS * len(workers))
        return longest

    began = time.perf_counter()
    with ThreadPoolExecutor(1 + len(workers)) as pool:
        running = pool.submit(action)
        longest = max(pool.map(longest_wait, workers))
        running.result()
    return Measured(longest, time.perf_counter() - began)
