"""Blocking, excluding and erasing, as the worker's page, the commands and Python do them.

Each returns what to tell the researcher.
"""

import unicodedata

from django.contrib.auth.models import User

from collection.lib.errors import ReflectError
from collection.lib.text import storable
from collection.models import Study, Worker
from collection.work.identity import find_worker, namesakes_of
from collection.workers import standing
from reflect_site.services.erasure import erase_worker
from reflect_site.services.scrubbing import scrub_note

NO_REASON = "No reason was given."


def worker_called(study: Study, name: str) -> Worker:
    """Finds a worker by their id or their pseudonym."""
    name, people = storable(str(name)), study.workers.filter(model="")
    # The pseudonym comes first, since anyone can arrive with another's pseudonym as their id.
    found = people.filter(pseudonym=name).first() or people.filter(platform_id=name).first()
    tidy = unicodedata.normalize("NFC", name.strip())
    found = found or find_worker(study, tidy)
    if found is None and (alike := namesakes_of(study, tidy)):
        if len(alike) > 1:
            ids = ", ".join(each.platform_id for each in alike)
            raise ReflectError(f"{study.name} has several workers with that id in another case: {ids}.")
        found = alike[0]
    if found is None or found.model:
        raise ReflectError(f"{study.name} has no worker whose id or pseudonym is “{name}”.")
    return found


def block(worker: Worker, *, undo: bool = False, reason: str = NO_REASON, actor: User | None = None) -> str:
    standing.require_unerased(worker)
    if worker.blocked != undo:
        return "Already blocked." if worker.blocked else f"They aren't blocked.{why_no_tasks(worker)}"
    if undo:
        standing.unblock(worker, actor=actor, reason=reason)
        return f"Unblocked.{why_no_tasks(worker)}"
    standing.block(worker, actor=actor, reason=reason)
    return "Blocked."


def exclude(worker: Worker, *, undo: bool = False, reason: str = NO_REASON, actor: User | None = None) -> str:
    standing.require_unerased(worker)
    if worker.excluded != undo:
        return "Their work is excluded already." if worker.excluded else "Their work isn't excluded."
    if undo:
        remaining = standing.include(worker, actor=actor, reason=reason)
        told = f"Their work counts again where it can. Tasks that stay left out: {remaining}."
        return told + why_no_tasks(worker)
    standing.exclude(worker, actor=actor, reason=reason)
    return "Their work is left out, and still paid. Its places reopen as far as the budget allows."


def why_no_tasks(worker: Worker) -> str:
    if worker.excluded:
        return " They get no task while their work is excluded."
    return " They are still blocked." if worker.blocked else ""


def erasure_warning(worker: Worker) -> str:
    return (
        f"This deletes the text and id of {worker.pseudonym} for good, "
        "with the models that were fine-tuned on their text."
    )


def erase(worker: Worker, *, typed_pseudonym: str, actor: User | None = None) -> str:
    """Erasing can't be undone, so the person types the worker's pseudonym."""
    if typed_pseudonym.strip() != worker.pseudonym:
        raise ReflectError(f"Erasing can't be undone. To confirm it, type {worker.pseudonym}.")
    erase_worker(worker, actor=actor)
    return erasure_state(worker)


def erasure_state(worker: Worker) -> str:
    if worker.decision_under_way:
        return "Their text is being erased."
    if worker.id_erased:
        return f"Their text and id are erased.{scrub_note()}"
    return f"Their text is erased. Their id stays until they are paid, then goes by itself.{scrub_note()}"
