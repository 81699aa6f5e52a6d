"""Released functions that the product no longer calls. `collection.moved_names` leads here."""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from collection.lib.watching import Watcher
from collection.loading.work_records import Contents
from collection.models import Assignment, Batch, Job, Study, Upload
from collection.work import flood_limits
from collection.work.claims import claim
from collection.work.eligibility import TaskSearch
from collection.work.identity import Arrival, find_worker
from collection.work.visits import start_visit
from evaluation.draws import drawn_ids
from evaluation.generation.prompts import Prompter
from evaluation.generation.runs import Generation
from evaluation.llm.endpoint import Endpoint
from evaluation.models import Output
from reflect_site.background.jobs import run_job
from reflect_site.services.loading import Loaded, load


@transaction.atomic
def start_newcomer(batch: Batch, arrival: Arrival, network: str) -> Assignment | None:
    if arrival.hit or find_worker(batch.study, arrival.worker_id):
        return None
    return claim(start_visit(batch, arrival, network))


def hold_to_take_back(seeker: TaskSearch, network: str) -> Assignment | None:
    return flood_limits.hold_to_take_back(seeker, network)


def preview(study_name: str, contents: Contents) -> Loaded:
    return load(study_name, contents, source="", dry_run=True)


def waiting_uploads() -> QuerySet[Upload]:
    return Upload.objects.filter(job__state__in=Job.UNFINISHED).order_by("pk")


def load_upload(upload: Upload) -> None:
    if upload.job_id:
        run_job(upload.job_id, wait=True)


def prepare(prompter: Prompter, name: str, settings: dict[str, Any], limit: int | None) -> list[Output]:
    return list(Generation(prompter, name, settings, drawn_ids(prompter.study)[:limit]).stored_prompts())


def generate(
    outputs: list[Output], endpoint: Endpoint, *, at_once: int, on_reply: Callable[[], None]
) -> None:
    class Caller(Watcher):
        def advance(self, steps: int) -> None:
            for _ in range(steps):
                on_reply()

    if outputs:
        system, endpoint.at_once = outputs[0].system, at_once
        waiting = set(system.outputs.filter(state=Output.State.WAITING).values_list("pk", flat=True))
        generation = Generation(Prompter(system.study, system.style), system.name, system.settings, [])
        generation.run(endpoint, len(outputs), Caller(), [each for each in outputs if each.pk in waiting])


def load_contents(study: Study, contents: Contents) -> Loaded:
    return load(study.name, contents, source="")
