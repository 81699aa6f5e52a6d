"""What a researcher does in the benchmark, inside an installation, through `Site.call`."""

import random
import statistics
import time
from importlib import import_module
from pathlib import Path
from timeit import repeat
from urllib.parse import urlsplit

from django.contrib.auth.models import User
from django.db import connection
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext

from benchmarks.large_study import BLOCK, DIALOGUES_PER_WORKER, analyse, write_block
from benchmarks.traffic import stage_2_answers
from collection.addresses import batch_url
from collection.models import Assignment, Dialogue, Study, Visit, Worker
from collection.studies.catalog import ensure_study
from collection.studies.embeddings import embed
from collection.workers.standing import exclude
from quality.flags.new_work import flag_new_work
from reflect_site.actions import ACTIONS
from reflect_site.actions.callers import Caller
from reflect_site.actions.launching import Launch

SUBMISSIONS_TO_FLAG = 10


def study() -> Study:
    return Study.objects.get(name="s")


def researcher() -> User:
    return User.objects.get_or_create(username="researcher", is_staff=True, is_superuser=True)[0]


def other_study() -> str:
    """Its worker goes on submitting whatever becomes of the large study. Returns the Stage 2 link's path."""
    write_block(other := ensure_study("other", simulated=True), 5 * BLOCK, 0)
    return urlsplit(batch_url(other.batches.get(stage=2))).path


def busy_worker(stage: int) -> Worker:
    """Gives one worker 600 counted tasks of others."""
    visits = Visit.objects.filter(batch__study=study(), batch__stage=stage, worker__excluded=False)
    visits = visits.filter(tasks_done=DIALOGUES_PER_WORKER).order_by("pk")
    kept, *merged = list(visits)[:: 1 if stage == 1 else 3][: BLOCK // DIALOGUES_PER_WORKER]
    Assignment.objects.filter(visit__in=merged).update(visit=kept, worker=kept.worker)
    Visit.objects.filter(pk__in=[each.pk for each in merged]).update(tasks_done=0)
    Visit.objects.filter(pk=kept.pk).update(tasks_done=BLOCK)
    analyse()
    return kept.worker


def new_busy_worker(stage: int) -> dict[str, object]:
    worker = busy_worker(stage)
    return {"worker": worker.platform_id, "visit": worker.visits.get().pk}


def open_stage_1() -> str:
    """Gives the large study more dialogues to write about. Returns their link's path."""
    turns = ["I have news.", "Go on."]
    Dialogue.objects.bulk_create(
        Dialogue(
            study=study(), public_id=f"new{n}", fingerprint=f"new{n}", speaker="Sam", turns=turns, base_turn=1
        )
        for n in range(10 * BLOCK)
    )
    launch = Launch.read({"study": "s", "stage": 1})
    return str(urlsplit(Caller(None, yes=True).perform(launch).data["url"]).path)


def action_names() -> list[str]:
    return list(ACTIONS)


def dialogue_ids() -> list[str]:
    return list(study().dialogues.values_list("public_id", flat=True))


def tiny_model(folder: str) -> str:
    return str(import_module("tests.support.tiny_models").gpt2(Path(folder)))


def log_in(name: str) -> tuple[str, int]:
    """Returns a researcher's session, and the study's key."""
    (client := Client()).force_login(researcher())
    return client.cookies["sessionid"].value, Study.objects.get(name=name).pk


def exclusion() -> tuple[float, int]:
    """The seconds and queries that excluding 600 tasks takes."""
    worker, user = busy_worker(2), researcher()
    began = time.perf_counter()
    with CaptureQueriesContext(connection) as queries:
        exclude(worker, actor=user, reason="Careless")
    return time.perf_counter() - began, len(queries)


def flags() -> float:
    """The median seconds for ten new submissions, with the model loaded and the older texts embedded."""
    batch, chance, seconds = study().batches.get(stage=2), random.Random(1), []
    rounds = 4
    last = batch.tasks.order_by("-pk").values("pk")[: rounds * SUBMISSIONS_TO_FLAG]
    batch.tasks.filter(pk__in=last).update(places=F("places") + 1, free_places=1)
    embed(study(), ["The first call is slow."])
    client = Client(headers={"host": "localhost"})
    for number in range(rounds):
        task = client.post(f"{urlsplit(batch_url(batch)).path}?worker=new{number}", {"consent": "on"})[
            "Location"
        ]
        for left in reversed(range(SUBMISSIONS_TO_FLAG)):
            task = client.post(task, stage_2_answers(chance) | ({} if left else {"stop": "1"}))["Location"]
        assert Assignment.objects.filter(awaits_flags=True).count() == SUBMISSIONS_TO_FLAG
        seconds += repeat(lambda: flag_new_work(study()), number=1, repeat=1)
    return statistics.median(seconds[1:])


def log_study(name: str, turns: int) -> None:
    """Dialogues of 20 turns, so that the second speaker has this many in all."""
    log = ensure_study(name)
    Dialogue.objects.bulk_create(
        Dialogue(
            study=log,
            public_id=str(number),
            fingerprint=str(number),
            speaker="Sam",
            turns=[f"This is turn {turn} of dialogue {number}." for turn in range(20)],
        )
        for number in range(turns // 10)
    )
