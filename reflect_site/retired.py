"""Released functions that the product no longer calls. `collection.moved_names` leads here."""

from django.db import transaction
from django.db.models import QuerySet

from collection.loading.work_records import Contents
from collection.models import Assignment, Batch, Job, Upload
from collection.work import flood_limits
from collection.work.claims import claim
from collection.work.eligibility import TaskSearch
from collection.work.identity import Arrival, find_worker
from collection.work.visits import start_visit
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
