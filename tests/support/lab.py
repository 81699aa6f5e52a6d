"""A lab's server, run natively with the commands in docker-compose.yml."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import httpx
import psycopg
import yaml
from redis import Redis

from tests.support.processes import Process, free_port, listens, wait_until
from tests.support.site import ROOT, Site

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def command_of(service: str, port: int) -> list[str]:
    return shlex.split(SERVICES[service]["command"].replace("0.0.0.0:8000", f"127.0.0.1:{port}"))


class Lab(Site):
    def __init__(self, folder: Path, postgres: str) -> None:
        super().__init__(folder, postgres)
        self.redis_port, self.port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env |= {"REDIS_URL": f"redis://127.0.0.1:{self.redis_port}/0", "REFLECT_PUBLIC_URL": self.url}
        self.redis = Redis.from_url(self.env["REDIS_URL"])

    def start_redis(self) -> None:
        self.redis_server = self.spawn(
            [*SERVICES["redis"]["command"], "--bind", "127.0.0.1", "--port", str(self.redis_port)]
        )
        wait_until(lambda: listens(self.redis_port), "Redis")

    def start_service(self, name: str, port: int = 0) -> Process:
        program, *arguments = command_of(name, port)
        return self.spawn([Path(sys.executable).with_name(program), *arguments])

    def start_web(self, port: int) -> Process:
        web = self.start_service("web", port)
        wait_until(lambda: listens(port), "gunicorn")
        httpx.get(f"http://127.0.0.1:{port}/health/", trust_env=False, timeout=60).raise_for_status()
        return web

    def start_replicas(self, name: str) -> list[Process]:
        return [self.start_service(name) for _ in range(SERVICES[name].get("deploy", {}).get("replicas", 1))]

    def up(self, long_job_services: Sequence[str] = ("jobs", "models")) -> None:
        self.start_redis()
        assert self.start_service("migrate").wait() == 0
        self.workers = self.start_replicas("worker")
        self.long_job_workers = {name: self.start_replicas(name) for name in long_job_services}
        self.cron = self.start_service("cron")
        self.server = self.start_web(self.port)

    def sql(self, query: str) -> list[tuple[Any, ...]]:
        with psycopg.connect(self.env["DATABASE_URL"]) as database:
            cursor = database.execute(query)
            return cursor.fetchall() if cursor.description else []
