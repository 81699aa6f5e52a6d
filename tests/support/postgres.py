"""A PostgreSQL server of one's own, which may be restarted without troubling anyone."""

import os
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from tests.support.processes import free_port

OWNER = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.


def find_program(name: str) -> str | None:
    debian_folders = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *debian_folders]))


def run_program(name: str, *arguments: str | Path) -> None:
    program = find_program(name)
    assert program, f"PostgreSQL's {name} is not on the PATH"
    subprocess.run([program, *arguments], user=OWNER, cwd="/", check=True, stdout=subprocess.DEVNULL)


@dataclass
class Cluster:
    folder: Path
    port: int

    @property
    def url(self) -> str:
        return f"postgresql://reflect@127.0.0.1:{self.port}/postgres"

    def start(self) -> None:
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1 -c max_connections=200"
        run_program("pg_ctl", "-D", self.folder, "-l", self.folder / "log", "-o", options, "-w", "start")

    def crash(self) -> None:
        run_program("pg_ctl", "-D", self.folder, "-m", "immediate", "stop")


@contextmanager
def own_cluster() -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory(prefix="reflect-postgres-") as folder:
        if OWNER:
            shutil.chown(folder, OWNER)
        run_program("initdb", "-D", folder, "-U", "reflect", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        cluster = Cluster(Path(folder), free_port())
        cluster.start()
        try:
            yield cluster
        finally:
            if (cluster.folder / "postmaster.pid").exists():
                cluster.crash()


@contextmanager
def new_database(server: str, template: str = "template1") -> Iterator[str]:
    name = f"reflect_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    try:
        yield urlsplit(server)._replace(path=f"/{name}").geturl()
    finally:
        with psycopg.connect(server, autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
