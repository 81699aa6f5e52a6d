"""What the benchmark does inside an installation, through `Site.call`."""

import random
import statistics
import time
from timeit import timeit
from urllib.parse import urlsplit

from django.db import connection
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from benchmarks.large_study import analyse, large_study
from benchmarks.traffic import stage_2_answers
from collection.addresses import batch_url, visit_path
from collection.lib.sources import Source
from collection.loading.files import read_file
from collection.loading.store import store_dialogues
from collection.models import Assignment, Batch, Dialogue, Response, Task
from collection.studies.catalog import ensure_study
from collection.studies.embeddings import load_model
from collection.studies.selection import candidates, select_base_turns
from collection.work.identity import Arrival
from collection.work.visits import start_visit
from reflect_site.background.sweep import background_sweep, sweep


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
