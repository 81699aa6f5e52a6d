"""An installation of its own, driven only through processes, as a researcher drives it."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

ROOT = Path(__file__).resolve().parents[2]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


def stop(process):
    process.terminate()
    try:
        process.wait(5)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


class Site(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.command = [sys.executable, str(ROOT / "manage.py")]
        self.env = os.environ | {"REFLECT_HOME": str(folder / "home")}
        self.env.pop("DJANGO_SETTINGS_MODULE", None)
        self.logs = []
        if server := os.environ.get("DATABASE_URL"):
            self.env["DATABASE_URL"] = self.new_database(server)

    def new_database(self, server):
        name = f"reflect_{uuid.uuid4().hex}"
        admin = self.enter_context(psycopg.connect(server, autocommit=True))
        admin.execute(f"CREATE DATABASE {name}")
        self.callback(admin.execute, f"DROP DATABASE {name} WITH (FORCE)")
        return urlsplit(server)._replace(path=f"/{name}").geturl()

    def run(self, *arguments, ok=True, typed=""):
        result = subprocess.run(
            [*self.command, *map(str, arguments)],
            env=self.env,
            cwd=self.folder,
            input=typed,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert (result.returncode == 0) == ok, result.stderr
        return result

    def start(self, *arguments):
        return self.spawn([*self.command, *map(str, arguments)])

    def spawn(self, command):
        log = self.folder / f"process-{len(self.logs)}.log"
        self.logs.append(log)
        with log.open("w") as output:
            process = subprocess.Popen(command, env=self.env, cwd=self.folder, stdout=output, stderr=output)
        self.callback(stop, process)
        return process

    def serve(self, command="serve", port=0):
        """Starts the server and returns what it printed."""
        self.server = self.start(command, "--port", port)
        log = self.logs[-1]
        wait_until(lambda: "Serving." in log.read_text() or self.server.poll() is not None, "the server")
        printed = log.read_text()
        assert self.server.poll() is None, printed
        self.url = re.search(r"(http\S+)/admin/", printed)[1]
        return printed

    def launch(self, stage, *options, study="s"):
        return self.run("launch", study, "--stage", stage, *options).stdout.splitlines()[-1]

    def status(self, study="s"):
        return json.loads(self.run("status", study, "--json").stdout)

    def export(self, *options, study="s"):
        return [json.loads(line) for line in self.run("export", study, *options).stdout.splitlines()]

    def logged(self):
        return "".join(log.read_text() for log in self.logs)
