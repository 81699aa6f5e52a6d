"""The measures that need a running server."""

import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import traffic
from benchmarks.table import Row
from benchmarks.traffic import WORKERS, Crowd, ReflectWorker
from tests.support.lab import Lab, command_of
from tests.support.processes import children_of, free_port, listens, wait_until
from tests.support.site import ROOT, Site

TASKS = 3_000
WARM_UP_SECONDS = 2
TURNS = 5
CLAIMS = 41
PEERS = Path(__file__).with_name("peers")
TURKLE_PYTHON = ROOT / ".venv/turkle/bin/python"
POTATO = ROOT / ".venv/potato/bin/potato"


Served = tuple[Site, str]


@contextmanager
def peer(postgres: str, python: Path, module: str) -> Iterator[str]:
    with TemporaryDirectory() as folder, Site(Path(folder), postgres) as site:
        site.env["PYTHONPATH"], port = str(PEERS), free_port()
        subprocess.run([python, "-m", module, str(TASKS), str(WORKERS)], env=site.env, check=True)
        site.spawn([python.with_name("gunicorn"), module, *command_of("web", port)[2:]])
        wait_until(lambda: listens(port), module)
        yield f"http://127.0.0.1:{port}"


@contextmanager
def potato() -> Iterator[str]:
    """Its own server has one process, since it keeps its state in memory."""
    with TemporaryDirectory() as folder, Site(Path(folder), None) as site:
        subprocess.run([sys.executable, PEERS / "potato_site.py", str(TASKS)], cwd=folder, check=True)
        site.spawn(
            [POTATO, "start", "config.yaml", "--host", "127.0.0.1", "--port", str(port := free_port())]
        )
        wait_until(lambda: listens(port), "Potato")
        yield f"http://127.0.0.1:{port}"


@contextmanager
def without_flags(labs: Sequence[Lab]) -> Iterator[None]:
    """Suspends the processes that run these installations' sentence models."""
    processes = [each for lab in labs for each in lab.long_job_workers["jobs"]]
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for process in processes:
            process.send_signal(signal.SIGCONT)


@contextmanager
def lab_set_up(postgres: str, tasks: int, judged_share: float) -> Iterator[tuple[Lab, str]]:
    """Yields the installation and its Stage 2 link."""
    with TemporaryDirectory() as folder, Lab(Path(folder), postgres) as lab:
        lab.env["REFLECT_FLAGS"] = "true"
        path = lab.call("benchmarks.probes.seed", tasks, judged_share)
        lab.sql("CHECKPOINT")  # The seed's writes should not land in the measured seconds.
        lab.up()
        yield lab, lab.url + path


@contextmanager
def default_set_up() -> Iterator[Served]:
    with TemporaryDirectory() as folder, Site(Path(folder), None) as site:
        path = site.call("benchmarks.probes.seed", TASKS, 0)
        site.serve()
        yield site, site.url + path


def take_turns(crowds: list[Crowd], seconds: int) -> None:
    """Short turns in a circle, so that a slow spell of the machine falls on all alike."""
    for crowd in crowds:
        crowd.work(WARM_UP_SECONDS, measured=False)
    for _ in range(TURNS):
        for crowd in crowds:
            crowd.work(seconds / TURNS)


def check_stored(site: Site, crowd: Crowd) -> None:
    if (stored := site.call("benchmarks.probes.stored_submissions")) != crowd.all_cycles:
        crowd.errors.append(f"{crowd.all_cycles} submissions were acknowledged, and {stored} stored")


def described(load: Crowd) -> str:
    errors = f"{len(load.errors)} errors, such as {load.errors[0]}" if load.errors else "no error"
    return f"{load.rate:.1f}, {errors}"


def peak_megabytes(pid: int) -> float:
    status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6


def throughput(postgres: str, sizes: list[int], seconds: int) -> Iterator[Row]:
    with ExitStack() as stack:
        enter = stack.enter_context
        labs = [enter(lab_set_up(postgres, size, 0 if size == TASKS else 0.5)) for size in [TASKS, *sizes]]

        def alone(own: Lab | None = None) -> Callable[[], AbstractContextManager[None]]:
            """No server's turn may pay for the flags that another's has left to do."""
            return partial(without_flags, [lab for lab, _ in labs if lab is not own])

        turkle = Crowd(enter(peer(postgres, TURKLE_PYTHON, "turkle_site")), traffic.turkle_worker, alone())
        potatoes = Crowd(enter(potato()), traffic.potato_worker, alone())
        crowds = [Crowd(link, traffic.reflect_worker, alone(lab)) for lab, link in labs]
        unflagged = Crowd(labs[0][1], lambda link, n: traffic.reflect_worker(link, WORKERS + n), alone())
        take_turns([turkle, potatoes, unflagged, *crowds], seconds)
        crowds[0].all_cycles += unflagged.all_cycles
        assert not turkle.errors, turkle.errors
        queries, memory = [], []
        for (lab, link), crowd in zip(labs, crowds, strict=True):
            check_stored(lab, crowd)
            memory.append(max(map(peak_megabytes, children_of(lab.server))))
            queries.append(lab.call("benchmarks.probes.queries_in_a_cycle", link))
        # The median of three turns, so that no size is judged by a slow spell of the machine.
        turns = [[lab.call("benchmarks.probes.idle_sweep") for lab, _ in labs] for _ in range(3)]
        sweeps = [statistics.median_low(each) for each in zip(*turns, strict=True)]
    # This goes last and alone, since its flags keep the model busy after the load has ended.
    with default_set_up() as (site, link):
        default = Crowd(link, traffic.reflect_worker)
        take_turns([default], seconds)
        check_stored(site, default)
        served = peak_megabytes(site.server.pid)

    first, *larger = crowds
    yield Row(f"Turkle 3.1.0: cycles a second, {TASKS:,} tasks", f"{turkle.rate:.1f}")
    yield Row(f"Potato 2.12.1: cycles a second, {TASKS:,} tasks", described(potatoes))
    yield Row(f"Cycles a second, {TASKS:,} tasks", described(first), "no error", not first.errors)
    gain = first.rate / turkle.rate
    yield Row("  against Turkle", f"{gain:.1f} times", "12 times", gain >= 12)
    yield Row("  against Potato", f"{first.rate / potatoes.rate:.1f} times")
    yield Row("  against itself with the sentence model stopped", f"{first.rate / unflagged.rate:.0%}")
    for size, crowd in zip(sizes, larger, strict=True):
        share = crowd.rate / first.rate
        result, met = f"{described(crowd)}: {share:.0%}", share >= 0.8 and not crowd.errors
        yield Row(f"Cycles a second, {size:,} tasks, half done", result, "80%", met)
    gain = default.rate / turkle.rate
    result, met = f"{described(default)}: {gain:.1f} times Turkle", gain >= 5 and not default.errors
    yield Row("Cycles a second, SQLite and `reflect serve`", result, "5 times", met)

    yield Row("Queries in a cycle, at each size", ", ".join(map(str, queries)), "21", max(queries) <= 21)
    costs = ", ".join(f"{1000 * seconds:.1f} ms in {count} queries" for seconds, count in sweeps)
    is_flat = len({count for _, count in sweeps}) == 1 and sweeps[-1][0] < 1.5 * sweeps[0][0]
    yield Row("An idle sweep, at each size", costs, "the same", is_flat)
    result = f"{max(memory):.0f} MB in gunicorn, {served:.0f} MB in `serve`"
    yield Row("A web process's peak memory", result, "150 MB", max(served, *memory) < 150)


def claims(postgres: str, size: int) -> Iterator[Row]:
    def median_claim(url: str, visit: str, leads_to: str) -> float:
        worker, seconds = ReflectWorker(url, visit), []
        for _ in range(CLAIMS):
            began = time.perf_counter()
            worker.task = worker.client.send(visit, {}, leads_to=leads_to)
            seconds.append(time.perf_counter() - began)
            if "/task/" in worker.task:
                worker.submit_and_stop()
        return 1000 * statistics.median(seconds)

    with lab_set_up(postgres, size, 0.5) as (lab, _):
        new = median_claim(lab.url, lab.call("benchmarks.probes.veteran", "new", 0, False), "/task/")
        yield Row(f"A new worker's claim, {size:,} tasks", f"{new:.1f} ms")
        for name, leads_to in (("after 1,000 tasks", "/task/"), ("with nothing left for them", "/visit/")):
            visit = lab.call("benchmarks.probes.veteran", name, 1000, leads_to == "/visit/")
            taken = median_claim(lab.url, visit, leads_to)
            yield Row(f"  {name}", f"{taken:.1f} ms: {taken / new:.1f} times", "2 times", taken <= 2 * new)


def launch_day(postgres: str) -> Iterator[Row]:
    for name, set_up in (("gunicorn", lab_set_up(postgres, TASKS, 0)), ("`reflect serve`", default_set_up())):
        with set_up as (_, link):
            waits, errors = traffic.launch_day(link, people=500, within=10, seconds=45)
        slow = statistics.quantiles(waits, n=20)[-1]
        result = f"{len(waits):,} pages, 95% within {slow:.2f} s, {len(errors)} errors"
        yield Row(f"500 workers in 10 seconds, {name}", result, "1 s, no error", slow <= 1 and not errors)
