"""What a researcher does in the benchmark, inside an installation, through `Site.call`."""

import random
import statistics
import time
from collections.abc import Callable
from timeit import repeat
from urllib.parse import urlsplit

from django.contrib.auth.models import User
from django.db import connection
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from benchmarks.large_study import BLOCK, DIALOGUES_PER_WORKER, analyse, write_block
from benchmarks.traffic import stage_2_answers
from collection.addresses import batch_url
from collection.models import Assignment, Dialogue, Study, Visit, Worker
from collection.pay.fair import pay_top_ups, top_ups, total_cents
from collection.pay.payouts import make_payout, mark_paid
from collection.studies.catalog import ensure_study
from collection.studies.embeddings import embed
from collection.workers.standing import exclude
from quality.flags.new_work import flag_new_work
from reflect_site.services.deletion import delete_study
from reflect_site.services.erasure import erase_worker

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


def new_busy_worker(stage: int) -> int:
    return busy_worker(stage).pk


def pay_all(user: User) -> None:
    if payout := make_payout(study(), actor=user):
        mark_paid(payout, actor=user)


def act(name: str, worker_id: int = 0) -> None:
    user, worker = researcher(), Worker.objects.filter(pk=worker_id)
    actions: dict[str, Callable[[], object]] = {
        "exclude": lambda: exclude(worker.get(), actor=user, reason="Careless"),
        "erase": lambda: erase_worker(worker.get(), actor=user),
        "fair pay": lambda: pay_top_ups(study(), total_cents(top_ups(study())), actor=user),
        "payout": lambda: pay_all(user),
        "delete": lambda: delete_study(study()),
    }
    actions[name]()


def exclusion() -> tuple[float, int]:
    """The seconds and queries that excluding 600 tasks takes."""
    worker, user = busy_worker(2), researcher()
    began = time.perf_counter()
    with CaptureQueriesContext(connection) as queries:
        exclude(worker, actor=user, reason="Careless")
    return time.perf_counter() - began, len(queries)


def dashboard() -> float:
    client, url = Client(headers={"host": "localhost"}), reverse("admin:study_overview", args=[study().pk])
    client.force_login(researcher())
    assert client.get(url).status_code == 200
    return statistics.median(repeat(lambda: client.get(url), number=1, repeat=3))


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
