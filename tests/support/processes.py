"""Servers on loopback that end with the test or benchmark that started them."""

import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")
Process = subprocess.Popen[bytes]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition: Callable[[], Result], what: str, seconds: float = 180) -> Result:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


def stop(process: Process) -> None:
    process.terminate()
    try:
        process.wait(5)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def children_of(process: Process) -> list[int]:
    listed = subprocess.run(["pgrep", "-P", str(process.pid)], capture_output=True, check=False)
    return [int(pid) for pid in listed.stdout.split()]


class Processes(ExitStack):
    def __init__(self, folder: Path, env: dict[str, str]) -> None:
        super().__init__()
        folder.mkdir(exist_ok=True)
        self.folder, self.env = folder, env
        self.logs: list[Path] = []

    def spawn(self, command: Sequence[str | Path]) -> Process:
        log = self.folder / f"process-{len(self.logs)}.log"
        self.logs.append(log)
        with log.open("w") as output:
            process = subprocess.Popen(command, env=self.env, cwd=self.folder, stdout=output, stderr=output)
        self.callback(stop, process)
        return process

    def logged(self) -> str:
        return "".join(log.read_text() for log in self.logs)
