"""Finding a worker by the id that they arrive with."""

from django.utils.crypto import salted_hmac

from collection.models import Study, Worker


def erased_id(platform_id: str) -> str:
    """Replaces an erased worker's id. It can't be read back, but keeps them from being enrolled anew."""
    return f"erased-{salted_hmac('erased worker', platform_id).hexdigest()[:24]}"


def spellings(platform_id: str) -> list[str]:
    return [platform_id, erased_id(platform_id)]


def find_worker(study: Study, platform_id: str) -> Worker | None:
    return study.workers.filter(platform_id__in=spellings(platform_id)).first()


def worker_with_id(study: Study, platform_id: str) -> Worker:
    return find_worker(study, platform_id) or study.workers.get_or_create(platform_id=platform_id)[0]
