"""What the benchmark does inside an installation, through `Site.call`."""

import random
import statistics
import time
from timeit import timeit
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from django.db import connection
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from benchmarks.large_study import analyse, large_study
from benchmarks.traffic import Writer, stage_2_answers
from collection.addresses import batch_url, visit_path
from collection.lib.sources import Source
from collection.loading.files import read_file
from collection.loading.store import store_dialogues
from collection.models import Assignment, Batch, Dialogue, Response, Study, Task
from collection.studies.catalog import ensure_study
from collection.studies.embeddings import load_model
from collection.studies.selection import candidates, select_base_turns
from collection.tasks.offering import offer_waiting_tasks
from collection.work.identity import Arrival
from collection.work.visits import start_visit
from quality.review.sampling import missing_checks
from reflect_site.background.sweep import background_sweep, sweep
from reflect_site.services.page_figures import count_overview


def seed(size: int, judged_share: float) -> str:
    """Returns the path of the Stage 2 link."""
    study = large_study(size, judged_share)
    return urlsplit(batch_url(study.batches.get(stage=2))).path


def stored_submissions() -> int:
    return Response.objects.filter(assignment__worker__platform_id__startswith="w").count() // 5


def veteran(name: str, tasks: int, leave_nothing: bool) -> str:
    """Makes a worker who has done the very tasks that are next in line. Returns their visit's path."""
    batch, now = Batch.objects.get(stage=2), timezone.now()
    visit, wording = start_visit(batch, Arrival(name)), batch.study.wording("stage_2")
    in_line = batch.tasks.filter(free_places__gt=1).order_by("free_places", "pk")
    ids = list(in_line.values_list("pk", flat=True)[:tasks])
    who, when = {"worker": visit.worker, "visit": visit}, {"started_at": now, "expires_at": now}
    Assignment.objects.bulk_create(
        Assignment(
            task_id=pk,
            first_task_id=pk,
            instructions=wording,
            status="counted",
            submitted_at=now,
            **who,
            **when,
        )
        for pk in ids
    )
    Task.objects.filter(pk__in=ids).update(free_places=F("free_places") - 1, counted=F("counted") + 1)
    if leave_nothing:
        batch.tasks.filter(free_places__gt=0).exclude(pk__in=ids).update(free_places=0, counted=3)
    analyse()
    return visit_path(visit)


def queries_in_a_cycle(link: str) -> int:
    """BEGIN and COMMIT count too."""
    client = Client(headers={"host": "localhost"})
    task = client.post(f"{urlsplit(link).path}?worker=counted", {"consent": "on"})["Location"]
    with CaptureQueriesContext(connection) as queries:
        client.get(task)
        assert "/task/" in client.post(task, stage_2_answers(random.Random(1)))["Location"]
    return len(queries)


def idle_sweep() -> tuple[float, int]:
    """Its median seconds, and its queries."""
    sweep()
    seconds = []
    for _ in range(21):
        began = time.perf_counter()
        with CaptureQueriesContext(connection) as queries:
            background_sweep()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds), len(queries)


def whole_study_reads() -> tuple[float, float]:
    """The seconds of a draw of the sample, and of the dashboard's count."""
    study = Study.objects.get(name="s")
    return timeit(lambda: missing_checks(study), number=1), timeit(lambda: count_overview(study), number=1)


def study_lock_in_stage_1(path: str) -> float:
    """The median seconds in which a Stage 1 submission offers its Stage 2 task, with the study locked."""
    seconds: list[float] = []
    Batch.objects.filter(stage=2).update(capacity=F("capacity") + 21, room=21)
    client, writer = Client(headers={"host": "localhost"}), Writer(path, "timed")
    task = client.post(writer.arrival, {"consent": "on"})["Location"]

    def timed_offer(*arguments: Any) -> None:
        seconds.append(timeit(lambda: offer_waiting_tasks(*arguments), number=1))

    with patch("collection.tasks.chaining.offer_waiting_tasks", timed_offer):
        for _ in range(21):
            task = client.post(task, writer.answers())["Location"]
    return statistics.median(seconds)


def selection(path: str) -> dict[str, float]:
    """Times selection, storing included, against one call of the loaded model for each dialogue."""
    study = ensure_study("selection")
    store_dialogues(study, read_file(Source.at(path)).dialogues)
    model = load_model(study.model)
    model.encode(["The first call is slow, and neither side should pay for it."])
    dialogues = [each for each in study.dialogues.filter(awaits_selection=True) if candidates(study, each)]

    def one_by_one(some: list[Dialogue]) -> None:
        for dialogue in some:
            turns = candidates(study, dialogue)
            event, *vectors = model.encode([dialogue.context, *turns.values()], normalize_embeddings=True)
            picks[dialogue.pk] = list(turns)[int((vectors @ event).argmax())]

    picks: dict[int, int] = {}
    # Half before and half after, so that a slow spell of the machine falls on both sides.
    before = timeit(lambda: one_by_one(dialogues[::2]), number=1)
    ours = timeit(lambda: select_base_turns(study), number=1)
    after = timeit(lambda: one_by_one(dialogues[1::2]), number=1)
    same = picks.items() & set(study.dialogues.values_list("pk", "base_turn"))
    return {"one_by_one": before + after, "ours": ours, "same": len(same), "all": len(picks)}
