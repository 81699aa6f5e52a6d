"""Keeps the stored concerns in step with workers' tasks."""

from collections.abc import Iterable, Iterator

from django.db import transaction
from django.db.models import Q

from collection.db.locks import lock_study, require_lock
from collection.lib.chunks import in_chunks
from collection.models import Study, Worker
from collection.tasks.planted import retire_unfair_checks
from quality.concerns.histories import histories
from quality.concerns.rules import RULES
from quality.models import Concern

WORKERS_AT_ONCE = 25
TASKS_TO_READ = 5
# A row for a model, or for people whom a file doesn't name, is no one person.
IS_A_PERSON = Q(model="", unidentified=False, erased_at=None)
Concerns = dict[tuple[int, str], Concern]  # The key is a worker's id and a kind.


def refresh_concerns(study: Study, worker_ids: Iterable[int]) -> None:
    """Raises the concerns that these workers' tasks support, and withdraws open ones that have lapsed."""
    for some in in_chunks(sorted({*worker_ids, *retire_unfair_checks(study)}), WORKERS_AT_ONCE):
        known = stored_concerns(some)
        found = list(supported_concerns(study, people_among(some), known))
        if found or known:
            store_concerns(study, some, found, known)


def people_among(worker_ids: list[int]) -> set[int]:
    return set(Worker.objects.filter(IS_A_PERSON, pk__in=worker_ids).values_list("pk", flat=True))


def stored_concerns(worker_ids: list[int]) -> Concerns:
    return {(each.worker_id, each.kind): each for each in Concern.objects.filter(worker__in=worker_ids)}


def supported_concerns(study: Study, people: set[int], known: Concerns) -> Iterator[Concern]:
    """Yields the concerns that the tasks support, unsaved. An upheld one stays as it was judged."""
    for worker_id, tasks in histories(people).items():
        for kind, rule in RULES.items():
            concern = known.get((worker_id, kind)) or Concern(study=study, worker_id=worker_id, kind=kind)
            if concern.state == Concern.State.UPHELD:
                continue
            if finding := rule([task for task in tasks if task.pk > concern.dismissed_up_to]):
                concern.evidence, concern.priority = finding.evidence, finding.strength
                concern.work = [task.pk for task in finding.work[:TASKS_TO_READ]]
                yield concern


@transaction.atomic
def store_concerns(study: Study, worker_ids: list[int], found: list[Concern], known: Concerns) -> None:
    """Stores the concerns found. A decision or an erasure made since `known` was read stands."""
    lock_study(study.pk)
    stored, people = stored_concerns(worker_ids), people_among(worker_ids)
    unchanged = {key for key in known.keys() & stored.keys() if known[key].state == stored[key].state}
    supported = {(each.worker_id, each.kind): each for each in found if each.worker_id in people}
    for key, concern in supported.items():
        if key in unchanged or (key not in known and key not in stored):
            concern.state = Concern.State.OPEN
            concern.save()
    unsupported = [stored[key].pk for key in unchanged - supported.keys()]
    lapsed = Concern.objects.filter(pk__in=unsupported, state=Concern.State.OPEN)
    lapsed.filter(dismissed_up_to=0).delete()
    lapsed.update(state=Concern.State.DISMISSED)
    update_suspensions(study)


def update_suspensions(study: Study) -> None:
    """Suspends exactly the workers with an open concern, if the study asks for that."""
    require_lock(study=study.pk)
    waiting = Concern.objects.filter(study=study, study__hold_back_on_concern=True, state=Concern.State.OPEN)
    is_waiting = Q(pk__in=waiting.values("worker"))
    study.workers.filter(is_waiting, held_back=False).update(held_back=True)
    study.workers.filter(~is_waiting, held_back=True).update(held_back=False)
