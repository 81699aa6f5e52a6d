"""Scripted workers over real HTTP. http.client is used because it takes little of the cores it shares."""

import json
import random
import re
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlencode, urlsplit

WORKERS = 32
# A connection stays with one gunicorn process, so they are renewed to spread the load.
REQUESTS_PER_CONNECTION = 10
LONGEST_IDLE_SECONDS = 1  # gunicorn closes an idle connection after 2.
TOPICS = ["the interview", "your first day", "the new team", "the commute", "your old boss", "the salary"]
Cycle = Callable[[], object]


class Failure(Exception):
    pass


FAILURES = (Failure, OSError, HTTPException)


class Client:
    def __init__(self, url: str) -> None:
        self.connection = HTTPConnection(urlsplit(url).netloc, timeout=60)
        self.cookies: dict[str, str] = {}
        self.requests, self.last_used = 0, 0.0

    def send(
        self,
        path: str,
        form: Mapping[str, object] | None = None,
        *,
        leads_to: str = "",
        as_json: bool = False,
        status: int = 200,
    ) -> str:
        """Returns the page, or where a redirect leads. Any answer but the expected one is a failure."""
        self.requests += 1
        if (
            self.requests % REQUESTS_PER_CONNECTION == 0
            or time.monotonic() - self.last_used > LONGEST_IDLE_SECONDS
        ):
            self.connection.close()
        headers = {"Content-Type": "application/json" if as_json else "application/x-www-form-urlencoded"}
        if self.cookies:
            headers["Cookie"] = "; ".join(map("=".join, self.cookies.items()))
            headers["X-CSRFToken"] = self.cookies.get("csrftoken", "")
        body = json.dumps(form) if as_json else urlencode(form or {})
        self.connection.request("GET" if form is None else "POST", path, body, headers)
        response = self.connection.getresponse()
        page, location = response.read().decode(), response.getheader("Location", "")
        self.last_used = time.monotonic()
        self.cookies.update(
            re.findall(r"(csrftoken|session\w*)=([\w.-]+)", response.getheader("Set-Cookie", ""))
        )
        if response.status != (302 if leads_to else status) or leads_to not in location:
            raise Failure(f"{path} answered {response.status} {location}")
        return location or page


def stage_2_answers(chance: random.Random) -> dict[str, str]:
    """With an objection to the sixth item, which only a task with a planted check has."""
    form = {"plausible_6": "no", "reaction_6": "Sam is proud.", "response_6": "You must be so proud."}
    for number, topic in enumerate(chance.sample(TOPICS, 5), start=1):
        form[f"plausible_{number}"] = "yes"
        form[f"response_{number}"] = (
            f"That is wonderful. Tell me {chance.randint(2, 9999)} things about {topic}."
        )
    return form


class ReflectWorker:
    last_box = "response_5"

    def __init__(self, link: str, name: str) -> None:
        self.client, self.chance = Client(link), random.Random(name)
        self.arrival = f"{urlsplit(link).path}?worker={name}"
        self.task = ""

    def consent(self) -> None:
        self.task = self.client.send(self.arrival, {"consent": "on"}, leads_to="/task/")

    def read(self) -> None:
        if f'name="{self.last_box}"' not in self.client.send(self.task):
            raise Failure(f"{self.task} is no task page")

    def answers(self) -> dict[str, str]:
        return stage_2_answers(self.chance)

    def submit(self) -> None:
        """The same request claims the next task."""
        self.task = self.client.send(self.task, self.answers(), leads_to="/task/")

    def submit_and_stop(self) -> str:
        return self.client.send(self.task, stage_2_answers(self.chance) | {"stop": "1"}, leads_to="/visit/")

    def save_draft(self) -> None:
        typed = self.answers()
        saved = json.loads(self.client.send(f"{self.task}draft/", typed | {"autosave": 1}))["draft"]
        if saved[self.last_box] != typed[self.last_box]:
            raise Failure(f"{self.task} kept another draft")

    def cycle(self) -> None:
        self.read()
        self.submit()


class Writer(ReflectWorker):
    """A worker of Stage 1."""

    last_box = "answer_5"

    def answers(self) -> dict[str, str]:
        topics = enumerate(self.chance.sample(TOPICS, 5), start=1)
        return {f"answer_{number}": f"Sam keeps thinking about {topic}." for number, topic in topics}


def reflect_worker(link: str, number: int) -> Cycle:
    worker = ReflectWorker(link, f"w{number}")
    worker.consent()
    return worker.cycle


def typing_worker(link: str, number: int) -> Cycle:
    worker = ReflectWorker(link, f"typing{number}")
    worker.consent()
    return worker.save_draft


def turkle_worker(url: str, number: int) -> Cycle:
    client, chance = Client(url), random.Random(number)
    client.send("/login/")
    client.send("/login/", {"username": f"w{number}", "password": "benchmark"}, leads_to="/")

    def cycle() -> None:
        task = client.send("/batch/1/accept_next_task/", leads_to="/assignment/")
        client.send(task)
        client.send(task.replace("/assignment/", "/assignment/iframe/"))
        client.send(task, stage_2_answers(chance), leads_to="/accept_next_task/")

    return cycle


def potato_worker(url: str, number: int) -> Cycle:
    """Makes the requests of Potato's page script: it saves, moves on, and loads the page again."""
    client, chance = Client(url), random.Random(number)
    client.send("/auth", {"email": f"w{number}", "action": "login"}, leads_to="/annotate")

    def cycle() -> None:
        [task] = re.findall(r'id="instance_id"[^>]* value="(\d+)"', client.send("/annotate"))
        answers = {
            f"{name}:{'text_box' if name.startswith('response') else value}": value
            for name, value in stage_2_answers(chance).items()
            if not name.endswith("_6")
        }
        saved = client.send("/updateinstance", {"instance_id": task, "annotations": answers}, as_json=True)
        if json.loads(saved)["status"] != "success":
            raise Failure(saved)
        client.send("/annotate", {"instance_id": task, "action": "next_instance"}, as_json=True)

    return cycle


class Crowd:
    """Workers who repeat their cycle without a pause. An error ends a worker's turn."""

    def __init__(
        self,
        url: str,
        new_worker: Callable[[str, int], Cycle],
        setting: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        self.setting = setting  # What holds during each of their turns.
        self.workers = [new_worker(url, number) for number in range(WORKERS)]
        self.all_cycles, self.cycles, self.seconds = 0, 0, 0.0
        self.errors: list[str] = []

    @property
    def rate(self) -> float:
        return self.cycles / self.seconds

    def work(self, seconds: float, *, measured: bool = True) -> None:
        began = time.perf_counter()

        def repeat(cycle: Cycle) -> int:
            done = 0
            try:
                while time.perf_counter() - began < seconds:
                    cycle()
                    done += 1
            except FAILURES as error:
                self.errors.append(repr(error))
            return done

        with self.setting(), ThreadPoolExecutor(WORKERS) as pool:
            done = sum(pool.map(repeat, self.workers))
        self.all_cycles += done
        if measured:
            self.cycles += done
            self.seconds += time.perf_counter() - began


def launch_day(link: str, *, people: int, within: float, seconds: float) -> tuple[list[float], list[str]]:
    """Returns how long each page took, from the click to the page's last byte, and the errors."""
    began, waits, errors = time.perf_counter(), [], []

    def take_part(number: int) -> None:
        worker = ReflectWorker(link, f"crowd{number}")

        def click(pause: float, *requests: Cycle) -> bool:
            if time.perf_counter() + pause - began > seconds:
                return False
            time.sleep(pause)
            clicked = time.perf_counter()
            for request in requests:
                request()
            waits.append(time.perf_counter() - clicked)
            worker.client.connection.close()
            return True

        try:
            click(worker.chance.uniform(0, within), lambda: worker.client.send(worker.arrival))
            click(worker.chance.uniform(1, 5), worker.consent, worker.read)
            while click(worker.chance.uniform(10, 30), worker.submit, worker.read):
                pass
        except FAILURES as error:
            errors.append(repr(error))

    with ThreadPoolExecutor(people) as pool:
        list(pool.map(take_part, range(people)))
    return waits, errors
