"""What each part of a lab's server spends on one task, from which a larger server can be sized."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import traffic
from benchmarks.serving import WARM_UP_SECONDS, lab_set_up, without_flags
from benchmarks.table import Row
from benchmarks.waits import PROBES
from tests.support.lab import Lab

LONGEST_FLAGGING_SECONDS = 900


def statistics_of(pid: int) -> list[str]:
    """The fields of /proc/PID/stat that follow the program's name."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def cpu_seconds(pid: int) -> float:
    """Those of a process and all its descendants, living or ended."""
    try:
        ticks = sum(map(int, statistics_of(pid)[11:15]))
        lists = [each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children")]
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return ticks / os.sysconf("SC_CLK_TCK") + sum(cpu_seconds(int(each)) for each in " ".join(lists).split())


def wait_for_flags(lab: Lab) -> float:
    began = time.perf_counter()
    while lab.sql("SELECT 1 FROM collection_assignment WHERE awaits_flags LIMIT 1"):
        assert time.perf_counter() - began < LONGEST_FLAGGING_SECONDS, lab.logged()
        time.sleep(1)
    return time.perf_counter() - began


def costs(postgres: str, size: int, seconds: int) -> Iterator[Row]:
    with lab_set_up(postgres, size, 0.5) as (lab, link):
        [(helper,)] = lab.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
        parts = [lab.server.pid, int(statistics_of(helper)[1]), lab.long_job_workers["jobs"][0].pid]
        crowd = traffic.Crowd(link, traffic.reflect_worker, lambda: without_flags([lab]))
        crowd.work(WARM_UP_SECONDS, measured=False)
        wait_for_flags(lab)
        before = list(map(cpu_seconds, parts))
        crowd.work(seconds)
        between, flagging = list(map(cpu_seconds, parts)), wait_for_flags(lab)
        after = list(map(cpu_seconds, parts))
        (typists := traffic.Crowd(link, traffic.typing_worker)).work(WARM_UP_SECONDS, measured=False)
        untyped = list(map(cpu_seconds, parts))
        typists.work(seconds)
        typed = list(map(cpu_seconds, parts))
        assert not (errors := crowd.errors + typists.errors), errors
        [(stored,)] = lab.sql(
            "SELECT pg_database_size(current_database()) / count(*) FROM collection_assignment"
        )
        draw, count = lab.call("benchmarks.probes.whole_study_reads")
        locked = lab.call("benchmarks.probes.study_lock_in_stage_1", lab.call(f"{PROBES}.open_stage_1"))

    def each(seconds: float, count: int = crowd.cycles) -> str:
        return f"{1000 * seconds / count:.1f} ms"

    result = f"{each(between[0] - before[0])} in gunicorn, {each(between[1] - before[1])} in PostgreSQL"
    yield Row(f"CPU for a cycle, {size:,} tasks", result)
    web, database = (each(typed[n] - untyped[n], typists.cycles) for n in (0, 1))
    yield Row("  CPU for saving a draft", f"{web} in gunicorn, {database} in PostgreSQL")
    result = f"{each(after[2] - between[2])} in the job, {each(after[1] - between[1])} in PostgreSQL"
    yield Row("  CPU for its flags", f"{result}; {crowd.cycles / flagging:.0f} submissions a second")
    yield Row("  the study's lock, after a Stage 1 submission", f"{1000 * locked:.1f} ms")
    yield Row("  a draw of the sample, and the dashboard's count", f"{draw:.1f} s, {count:.1f} s")
    yield Row("  the database's size for each submission", f"{stored / 1000:.1f} kB")
