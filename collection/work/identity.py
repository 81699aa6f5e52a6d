"""Finding a worker by the id that they arrive with."""

from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from collection.db.prepared import first, insert_if_new, prepared
from collection.models import Study, Worker


def erased_id(platform_id: str) -> str:
    """Replaces an erased worker's id. It can't be read back, but keeps them from being enrolled anew."""
    return f"erased-{salted_hmac('erased worker', platform_id).hexdigest()[:24]}"


def spellings(platform_id: str) -> list[str]:
    return [platform_id, erased_id(platform_id)]


@prepared
def workers_called(study_id: int, plain: str, erased: str) -> QuerySet[Worker]:
    return Worker.objects.filter(study=study_id, platform_id__in=[plain, erased]).order_by("pk")


def find_worker(study: Study, platform_id: str) -> Worker | None:
    return first(workers_called(study.pk, *spellings(platform_id)))


def worker_with_id(study: Study, platform_id: str) -> Worker:
    if worker := find_worker(study, platform_id):
        return worker
    worker = Worker(study=study, platform_id=platform_id)
    # Another request may be making the same worker.
    return worker if insert_if_new(worker) else workers_called(study.pk, *spellings(platform_id))[0]
