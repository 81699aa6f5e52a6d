"""Keeps the stored concerns in step with workers' tasks."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import Q

from collection.db.locks import lock_study
from collection.lib.chunks import in_chunks
from collection.models import Study
from collection.tasks.planted import retire_unfair_checks
from quality.concerns.histories import Done, histories
from quality.concerns.rules import RULES
from quality.models import Concern

WORKERS_AT_ONCE = 25
TASKS_TO_READ = 5
# A row for a model, or for people whom a file doesn't name, is no one person.
IS_A_PERSON = Q(model="", unidentified=False, erased_at=None)


def refresh_concerns(study: Study, worker_ids: Iterable[int]) -> None:
    """Raises the concerns that these workers' tasks support, and withdraws open ones that have lapsed."""
    for some in in_chunks(sorted({*worker_ids, *retire_unfair_checks(study)}), WORKERS_AT_ONCE):
        people = study.workers.filter(IS_A_PERSON, pk__in=some).values_list("pk", flat=True)
        stored = Concern.objects.filter(worker__in=some)
        known = {(each.worker_id, each.kind): each for each in stored}
        found = [
            concern
            for worker_id, tasks in histories(list(people)).items()
            for kind in RULES
            if (
                concern := concern_in(
                    tasks,
                    known.get((worker_id, kind)) or Concern(study=study, worker_id=worker_id, kind=kind),
                )
            )
        ]
        if not (found or known):
            continue
        with transaction.atomic():
            lock_study(study.pk)
            # A reviewer may have decided, or a worker been erased, since the tasks were read.
            states, standing = dict(stored.values_list("pk", "state")), set(people.all())
            unchanged = {each.pk for each in known.values() if states.get(each.pk) == each.state}
            current = [each for each in found if each.worker_id in standing and each.pk in {None, *unchanged}]
            lapsed = stored.filter(pk__in=unchanged - {each.pk for each in current}, state=Concern.State.OPEN)
            lapsed.filter(dismissed_up_to=0).delete()
            lapsed.update(state=Concern.State.DISMISSED)
            for concern in current:
                concern.state = Concern.State.OPEN
                concern.pk = (
                    concern.pk
                    or stored.filter(worker=concern.worker_id, kind=concern.kind)
                    .values_list("pk", flat=True)
                    .first()
                )
                concern.save()
            hold_back(study)


def concern_in(tasks: list[Done], concern: Concern) -> Concern | None:
    """Gives the concern its present evidence, if there is enough. An upheld one stays as it was judged."""
    if concern.state == Concern.State.UPHELD:
        return None
    if not (finding := RULES[concern.kind]([task for task in tasks if task.pk > concern.dismissed_up_to])):
        return None
    concern.evidence, concern.priority = finding.evidence, finding.strength
    concern.work = [task.pk for task in finding.work[:TASKS_TO_READ]]
    return concern


def hold_back(study: Study) -> None:
    """Holds back exactly the workers with an open concern, if the study asks for that. It needs its lock."""
    waiting = Concern.objects.filter(study=study, study__hold_back_on_concern=True, state=Concern.State.OPEN)
    is_waiting = Q(pk__in=waiting.values("worker"))
    study.workers.filter(is_waiting, held_back=False).update(held_back=True)
    study.workers.filter(~is_waiting, held_back=True).update(held_back=False)
