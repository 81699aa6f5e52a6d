"""Many live conversations at once, with Stage 2 workers beside them. The scripts poll as talk.js does."""

import json
import random
import re
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from benchmarks import sample_files
from benchmarks.table import Row
from benchmarks.traffic import FAILURES, Client, ReflectWorker
from tests.support.lab import Lab
from tests.support.site import ROOT, Site

TALKS, TURNS, JUDGES, STAGE_2_TASKS = 100, 5, 10, 3_000
ARRIVE_WITHIN, LONGEST_SECONDS = 15, 400
# People take about 40 seconds for a message. These are quicker, so that more messages are measured.
TO_WRITE, TO_INFER, TO_JUDGE = (6, 14), (10, 20), (3, 6)
SCRIPT = (ROOT / "static/reflect/talk.js").read_text(encoding="utf-8")
PAUSES = {step: int(ms) / 1000 for step, ms in re.findall(r"(wait|listen|speak|answer): (\d+)", SCRIPT)}


@dataclass
class Timings:
    sent: dict[str, float] = field(default_factory=dict)
    deliveries: list[float] = field(default_factory=list)
    pages: list[float] = field(default_factory=list)
    talking: list[tuple[float, float]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    ends_at: float = field(default_factory=lambda: time.perf_counter() + LONGEST_SECONDS)


class Speaker:
    def __init__(self, link: str, name: str, timings: Timings) -> None:
        self.client, self.chance, self.name, self.timings = Client(link), random.Random(name), name, timings
        self.arrival = f"{urlsplit(link).path}?worker={name}"
        self.step = self.version = self.page = self.path = ""

    def read(self) -> None:
        """Loads the page. A message counts as delivered if this person was waiting for it."""
        was_listening, self.page = self.step == "listen", self.client.send(self.path)
        [self.version] = re.findall(r'data-version="([\w-]+)"', self.page)
        self.step = self.version.partition("-")[0]
        for text in re.findall(r'class="turn speaker".*?<p dir="ltr">(.*?)</p>', self.page):
            if (sent_at := self.timings.sent.pop(text, None)) and was_listening:
                self.timings.deliveries.append(time.perf_counter() - sent_at)

    def poll(self, seconds: float) -> None:
        time.sleep(seconds)
        if json.loads(self.client.send(f"{self.path}news/"))["version"] != self.version:
            self.read()

    def type_and_send(self, boxes: dict[str, str], seconds: float) -> None:
        form = boxes | {"turn": re.findall(r'name="turn" value="(\d+)"', self.page)[0]}
        for number in range(int(seconds // (pause := PAUSES[self.step]))):
            self.poll(pause)
            if number % 2 == 0:
                self.client.send(f"{self.path}draft/", form, status=204)
        time.sleep(seconds % pause)
        if "message" in boxes:
            self.timings.sent[boxes["message"]] = time.perf_counter()
        self.client.send(self.path, form, leads_to="/talk/")
        self.read()

    def take_part(self) -> None:
        time.sleep(self.chance.uniform(0, ARRIVE_WITHIN))
        visit = self.client.send(self.arrival, {"consent": "on"}, leads_to="/visit/")
        self.path, began = self.client.send(visit, leads_to="/talk/"), 0.0
        self.read()
        while self.step != "end" and time.perf_counter() < self.timings.ends_at:
            began = began or time.perf_counter() * (self.step != "wait")
            if self.step == "speak":
                text = f"This is {self.name}, with something to say at {self.version}."
                self.type_and_send({"message": text}, self.chance.uniform(*TO_WRITE))
            elif self.step == "answer":
                boxes = {
                    name: f"A guess for {name}" for name in re.findall(r'name="(answer_\d+)"', self.page)
                }
                self.type_and_send(boxes, self.chance.uniform(*TO_INFER))
            else:
                self.poll(PAUSES[self.step])
        self.timings.talking.append((began, time.perf_counter()))
        self.client.send(self.path, {"done": 1, "rating-enjoyed": 4}, leads_to="/visit/")


def judge(link: str, number: int, timings: Timings) -> None:
    (worker := ReflectWorker(link, f"judge{number}")).consent()
    while time.perf_counter() < timings.ends_at:
        time.sleep(worker.chance.uniform(*TO_JUDGE))
        clicked = time.perf_counter()
        worker.submit()
        worker.read()
        timings.pages.append(time.perf_counter() - clicked)


def measured(talk_link: str, stage_2_link: str) -> Timings:
    timings = Timings()
    with ThreadPoolExecutor(2 * TALKS + JUDGES) as pool:
        judges = [pool.submit(judge, stage_2_link, n, timings) for n in range(JUDGES)]
        speakers = [pool.submit(Speaker(talk_link, f"w{n}", timings).take_part) for n in range(2 * TALKS)]
        for each in [*speakers, *judges]:
            if each is judges[0]:
                timings.ends_at = 0
            try:
                each.result()
            except FAILURES as error:
                timings.errors.append(repr(error))
    return timings


def conversations(postgres: str | None) -> Iterator[Row]:
    """Runs a lab's server on PostgreSQL, or else `reflect serve` on SQLite."""
    with TemporaryDirectory() as folder, ExitStack() as stack:
        site = stack.enter_context(Lab(Path(folder), postgres) if postgres else Site(Path(folder), None))
        site.env |= {"REFLECT_FLAGS": "true", "REFLECT_NEWCOMERS_PER_NETWORK": "1000"}
        stage_2 = site.call("benchmarks.probes.seed", STAGE_2_TASKS, 0)
        scenes = ({"id": n, "prompt": f"Two friends plan trip number {n}."} for n in range(TALKS))
        site.run("load", "talks", sample_files.write(site.folder / "scenes.jsonl", scenes))
        site.up() if isinstance(site, Lab) else site.serve()
        opened = site.run(
            "converse", "talks", "--partner", "person", "--turns", TURNS, "--reward", 2, "--yes"
        )
        timings = measured(opened.stdout.splitlines()[-1], site.url + stage_2)
        finished = site.status("talks")["live_conversations"]["finished"]
    name, most = (
        "PostgreSQL" if postgres else "SQLite",
        max(at_once(timings, began) for began, _ in timings.talking),
    )
    result = f"{most // 2} at once, {finished} finished, {len(timings.errors)} errors"
    yield Row(
        f"{TALKS} conversations, {name}",
        result,
        f"{TALKS}",
        most // 2 == finished == TALKS and not timings.errors,
    )
    for what, waits, limit in [("messages", timings.deliveries, 2), ("Stage 2 pages", timings.pages, 1)]:
        p95 = statistics.quantiles(waits, n=20)[-1]
        result = f"{statistics.median(waits):.2f} s, {p95:.2f} s, {max(waits):.2f} s"
        yield Row(
            f"  {len(waits):,} {what}: median, 95th percentile, longest",
            result,
            f"95% in {limit} s",
            p95 < limit,
        )


def at_once(timings: Timings, moment: float) -> int:
    return sum(began <= moment < ended for began, ended in timings.talking)
