"""The measures that need a running server."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import traffic
from benchmarks.table import Row
from benchmarks.traffic import Cycle, Load, ReflectWorker
from tests.support.lab import Lab, command_of
from tests.support.processes import children_of, free_port, listens, wait_until
from tests.support.site import ROOT, Site

WORKERS = 32
TASKS = 3_000
WARM_UP_SECONDS = 2
CLAIMS = 41
PEERS = Path(__file__).with_name("peers")
TURKLE_PYTHON = ROOT / ".venv/turkle/bin/python"


@dataclass
class Bench:
    postgres: str
    seconds: int

    def load(self, url: str, new_worker: Callable[[str, int], Cycle]) -> tuple[Load, int]:
        """Returns the measured load, and all cycles done, the warm-up's included."""
        crowd = [new_worker(url, number) for number in range(WORKERS)]
        warm_up, load = traffic.drive(crowd, WARM_UP_SECONDS), traffic.drive(crowd, self.seconds)
        load.errors += warm_up.errors
        return load, warm_up.cycles + load.cycles

    def peer(self, python: Path, module: str, new_worker: Callable[[str, int], Cycle]) -> float:
        with TemporaryDirectory() as folder, Site(Path(folder), self.postgres) as site:
            site.env["PYTHONPATH"], port = str(PEERS), free_port()
            subprocess.run([python, "-m", module, str(TASKS), str(WORKERS)], env=site.env, check=True)
            site.spawn([python.with_name("gunicorn"), module, *command_of("web", port)[2:]])
            wait_until(lambda: listens(port), module)
            load, _ = self.load(f"http://127.0.0.1:{port}", new_worker)
            assert not load.errors, f"{module}: {load.errors[0]}\n{site.logged()}"
            return load.rate

    def reflect(self, site: Site, path: str) -> Load:
        load, acknowledged = self.load(site.url + path, traffic.reflect_worker)
        if (stored := site.call("benchmarks.probes.stored_submissions")) != acknowledged:
            load.errors.append(f"{acknowledged} submissions were acknowledged, and {stored} stored")
        return load

    @contextmanager
    def lab(self, tasks: int, judged_share: float) -> Iterator[tuple[Lab, str]]:
        with TemporaryDirectory() as folder, Lab(Path(folder), self.postgres) as lab:
            lab.env["REFLECT_FLAGS"] = "false"
            path = lab.call("benchmarks.probes.seed", tasks, judged_share)
            lab.sql("CHECKPOINT")  # The seed's writes should not land in the measured seconds.
            lab.up()
            yield lab, path


@contextmanager
def default_set_up() -> Iterator[tuple[Site, str]]:
    with TemporaryDirectory() as folder, Site(Path(folder), None) as site:
        path = site.call("benchmarks.probes.seed", TASKS, 0)
        site.serve()
        yield site, path


def described(load: Load) -> str:
    errors = f"{len(load.errors)} errors, such as {load.errors[0]}" if load.errors else "no error"
    return f"{load.rate:.0f}, {errors}"


def peak_megabytes(pid: int) -> float:
    status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6


def throughput(bench: Bench, sizes: list[int]) -> Iterator[Row]:
    floor = bench.peer(Path(sys.executable), "floor", traffic.floor_worker)
    yield Row("The floor: requests a second", f"{floor:.0f}")
    turkle = bench.peer(TURKLE_PYTHON, "turkle_site", traffic.turkle_worker)
    yield Row(f"Turkle 3.1.0: cycles a second, {TASKS:,} tasks", f"{turkle:.1f}")

    queries, sweeps, memory = [], [], []
    for size in [TASKS, *sizes]:
        with bench.lab(size, 0 if size == TASKS else 0.5) as (lab, path):
            load = bench.reflect(lab, path)
            memory += map(peak_megabytes, children_of(lab.server))
            queries.append(lab.call("benchmarks.probes.queries_in_a_cycle", path))
            sweeps.append(lab.call("benchmarks.probes.idle_sweep"))
        if size == TASKS:
            first = load.rate
            yield Row(f"Cycles a second, {size:,} tasks", described(load), "no error", not load.errors)
            yield Row("  against Turkle", f"{first / turkle:.1f} times", "10 times", first >= 10 * turkle)
            yield Row("  against the floor", f"1/{floor / first:.1f}", "1/8", first >= floor / 8)
        else:
            result, met = f"{described(load)}: {load.rate / first:.0%}", load.rate >= 0.8 * first
            yield Row(f"Cycles a second, {size:,} tasks, half done", result, "80%", met and not load.errors)

    with default_set_up() as (site, path):
        load = bench.reflect(site, path)
        served = peak_megabytes(site.server.pid)
    result, met = f"{described(load)}: {load.rate / turkle:.1f} times Turkle", load.rate >= 5 * turkle
    yield Row("Cycles a second, SQLite and `reflect serve`", result, "5 times", met and not load.errors)

    yield Row("Queries in a cycle, at each size", ", ".join(map(str, queries)), "18", max(queries) <= 18)
    costs = ", ".join(f"{1000 * seconds:.1f} ms in {count} queries" for seconds, count in sweeps)
    is_flat = len({count for _, count in sweeps}) == 1 and sweeps[-1][0] < 1.5 * sweeps[0][0]
    yield Row("An idle sweep, at each size", costs, "the same", is_flat)
    result = f"{max(memory):.0f} MB in gunicorn, {served:.0f} MB in `serve`"
    yield Row("A web process's peak memory", result, "150 MB", max(served, *memory) < 150)


def claims(bench: Bench, size: int) -> Iterator[Row]:
    def median_claim(url: str, visit: str, leads_to: str) -> float:
        worker, seconds = ReflectWorker(url, visit), []
        for _ in range(CLAIMS):
            began = time.perf_counter()
            worker.task = worker.client.send(visit, {}, leads_to=leads_to)
            seconds.append(time.perf_counter() - began)
            if "/task/" in worker.task:
                worker.submit_and_stop()
        return 1000 * statistics.median(seconds)

    with bench.lab(size, 0.5) as (lab, _):
        new = median_claim(lab.url, lab.call("benchmarks.probes.veteran", "new", 0, False), "/task/")
        yield Row(f"A new worker's claim, {size:,} tasks", f"{new:.1f} ms")
        for name, leads_to in (("after 1,000 tasks", "/task/"), ("with nothing left for them", "/visit/")):
            visit = lab.call("benchmarks.probes.veteran", name, 1000, leads_to == "/visit/")
            taken = median_claim(lab.url, visit, leads_to)
            yield Row(f"  {name}", f"{taken:.1f} ms: {taken / new:.1f} times", "2 times", taken <= 2 * new)


def launch_day(bench: Bench) -> Iterator[Row]:
    for name, set_up in (("gunicorn", bench.lab(TASKS, 0)), ("`reflect serve`", default_set_up())):
        with set_up as (site, path):
            waits, errors = traffic.launch_day(site.url + path, people=500, within=10, seconds=45)
        slow = statistics.quantiles(waits, n=20)[-1]
        result = f"{len(waits):,} pages, 95% within {slow:.2f} s, {len(errors)} errors"
        yield Row(f"500 workers in 10 seconds, {name}", result, "1 s, no error", slow <= 1 and not errors)
