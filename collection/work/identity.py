"""Finding a worker by the id that they arrive with."""

import re
from dataclasses import dataclass
from typing import TypeVar

from django.db.models import QuerySet
from django.db.models.functions import Lower
from django.utils.crypto import salted_hmac

from collection.db.prepared import first, insert_if_new
from collection.db.queries import workers_called
from collection.models import Hit, RosterMember, Study, Worker

Person = TypeVar("Person", Worker, RosterMember)


def erased_id(platform_id: str) -> str:
    """Replaces an erased worker's id. It can't be read back, but keeps them from being enrolled anew."""
    # The algorithm is named because Django's default will change, and stored ids must go on matching.
    return f"erased-{salted_hmac('erased worker', platform_id, algorithm='sha1').hexdigest()[:24]}"


def spellings(platform_id: str) -> list[str]:
    return [platform_id, erased_id(platform_id), erased_id(platform_id.lower())]


def with_id_in_any_case(people: QuerySet[Person], platform_id: str) -> QuerySet[Person]:
    if platform_id.isascii():
        return people.alias(lowered=Lower("platform_id")).filter(lowered=platform_id.lower())
    # SQLite lowers only ASCII letters, and PostgreSQL only those of its locale.
    letters = ("|".join(map(re.escape, {each, each.lower(), each.upper()})) for each in platform_id)
    return people.filter(platform_id__regex=f"^{''.join(f'({each})' for each in letters)}$")


def namesakes_of(study: Study, platform_id: str) -> tuple[Worker, ...]:
    """The people who have this id in any case, oldest first."""
    return tuple(with_id_in_any_case(study.workers.filter(model=""), platform_id).order_by("pk"))


def find_worker(study: Study, platform_id: str) -> Worker | None:
    found = workers_called(study.pk, *spellings(platform_id))
    # Of two stored workers whose ids differ in case, one may be erased and the other not.
    return first([each for each in found if each.platform_id == platform_id] or found)


def worker_with_id(study: Study, platform_id: str) -> Worker:
    if worker := find_worker(study, platform_id):
        return worker
    worker = Worker(study=study, platform_id=platform_id)
    # Another request may be making the same worker.
    return worker if insert_if_new(worker) else workers_called(study.pk, *spellings(platform_id))[0]


@dataclass(frozen=True)
class Arrival:
    worker_id: str
    visit_id: str = ""
    minted: bool = False
    verified: bool = True
    vouched_for: bool = False  # It can't be part of a flood of invented ids.
    preview: bool = False
    hit: Hit | None = None
    submit_to: str = ""
    namesakes: tuple[Worker, ...] = ()  # On a link, the stored workers who have this id in any case.
