"""A lab's server, run natively with the commands in docker-compose.yml."""

import shlex
import shutil
import sys
from pathlib import Path

import httpx
import psycopg
import pytest
import yaml
from redis import Redis, RedisError

from tests.support.site import ROOT, Site, free_port, wait_until

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def answers_now(ask):
    try:
        return ask()
    except (httpx.HTTPError, RedisError):
        return False


class Lab(Site):
    def __init__(self, folder):
        super().__init__(folder)
        if "DATABASE_URL" not in self.env or not shutil.which("redis-server"):
            pytest.skip("needs PostgreSQL through DATABASE_URL, and redis-server on the PATH")
        self.redis_port, self.port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env |= {
            "REDIS_URL": f"redis://127.0.0.1:{self.redis_port}/0",
            "REFLECT_PUBLIC_URL": self.url,
            "REFLECT_SWEEP_SECONDS": "1",
        }
        self.redis = Redis.from_url(self.env["REDIS_URL"])

    def start_redis(self):
        self.redis_server = self.spawn(
            [*SERVICES["redis"]["command"], "--bind", "127.0.0.1", "--port", str(self.redis_port)]
        )
        wait_until(lambda: answers_now(self.redis.ping), "Redis")

    def start_service(self, name):
        program, *arguments = shlex.split(
            SERVICES[name]["command"].replace("0.0.0.0:8000", f"127.0.0.1:{self.port}")
        )
        return self.spawn([Path(sys.executable).with_name(program), *arguments])

    def up(self):
        self.start_redis()
        assert self.start_service("migrate").wait() == 0
        self.workers = [self.start_service("worker") for _ in range(SERVICES["worker"]["deploy"]["replicas"])]
        self.start_service("cron")
        self.start_service("web")
        wait_until(lambda: answers_now(lambda: httpx.get(f"{self.url}/health/", trust_env=False)), "gunicorn")

    def sql(self, query):
        with psycopg.connect(self.env["DATABASE_URL"]) as database:
            return database.execute(query).fetchall()
