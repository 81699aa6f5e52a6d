"""Loads that are stored whole or not at all, and yet never hold a lock for long.

A load stores its rows in steps, hidden by `collection.models.staging`, and reveals them in one short
transaction. Its changes to older rows wait for that transaction. The rows of a load that fails are deleted.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

from django.apps import apps
from django.db import DatabaseError, IntegrityError, transaction
from django.db.models import QuerySet

from collection.db.locks import lock_study
from collection.db.process_locks import exclusive, is_held
from collection.db.steps import delete_in_steps, in_steps
from collection.lib.chunks import IDS_PER_QUERY, in_chunks
from collection.lib.errors import ReflectError
from collection.lib.watching import Watcher
from collection.models import PendingLoad, Study
from collection.models.staging import OWN_LOAD, Staged

IDS_PER_STEP = 10_000
ROWS_PER_DISCARD = 1_000


def overtaken() -> ReflectError:
    return ReflectError(
        "Nothing was stored, because the study changed while the file was loading. Load it again.",
        code="overtaken",
    )


class Staging:
    def __init__(self, pending: PendingLoad, watcher: Watcher) -> None:
        self.pending, self.watcher = pending, watcher
        self.waiting_changes: list[Callable[[], object]] = []

    @contextmanager
    def step(self) -> Iterator[Study]:
        """Opens one short transaction, and yields the study as it is now."""
        try:
            with transaction.atomic():
                if (study := lock_study(self.pending.study_id)).being_deleted:
                    raise overtaken()
                yield study
        except IntegrityError as error:  # A row that these point at has been deleted.
            raise overtaken() from error

    def update(self, rows: QuerySet[Any], ids: Iterable[int], **values: object) -> None:
        """Changes those of the rows that have these ids: the load's own at once, and others at the reveal."""
        own, older = rows.filter(load_id=self.pending.pk), rows.exclude(load_id=self.pending.pk)
        for step in in_steps(ids, IDS_PER_STEP):
            for some in in_chunks(step, IDS_PER_QUERY):
                own.filter(pk__in=some).update(**values)
                if waiting := list(older.filter(pk__in=some).values_list("pk", flat=True)):
                    self.waiting_changes.append(partial(rows.filter(pk__in=waiting).update, **values))

    @contextmanager
    def reveal(self) -> Iterator[Study]:
        """Opens the last transaction. The block doesn't see the load's rows, and what it stores stays."""
        OWN_LOAD.set(None)
        with self.step() as study:
            self.watcher.check()
            yield study
            for change in self.waiting_changes:
                change()
            PendingLoad.objects.filter(pk=self.pending.pk).delete()


def lock_name(study_id: int, kind: str) -> str:
    return f"load-{study_id}-{kind}"


@contextmanager
def between_loads(study: Study, kind: str, watcher: Watcher | None = None) -> Iterator[None]:
    """Waits for any load of this kind, and keeps off the next, so that no hidden row is in the way."""
    for wait in (False, True):
        with exclusive(lock_name(study.pk, kind), wait=wait) as had:
            if had:
                discard(study.pk, kind)
                yield
                return
        if watcher:
            watcher.start(f"Waiting for another load of {kind} into {study.name}", 0)


@contextmanager
def staged_load(study: Study, kind: str, watcher: Watcher) -> Iterator[Staging]:
    """Hides the rows that the block stores, and deletes them unless it reveals them."""
    with between_loads(study, kind, watcher):
        with transaction.atomic():
            pending = lock_study(study.pk).pending_loads.create(kind=kind)
        before = OWN_LOAD.set(pending.pk)
        try:
            yield Staging(pending, watcher)
        finally:
            OWN_LOAD.reset(before)
            with suppress(DatabaseError):  # If the database is away, the sweep deletes them later.
                discard(study.pk, kind)


def discard(study_id: int, kind: str) -> None:
    for pending in PendingLoad.objects.filter(study=study_id, kind=kind):
        tables = (model for model in apps.get_models() if issubclass(model, Staged))
        hidden = [model.with_pending.filter(load_id=pending.pk) for model in tables]
        # The largest tables go first, so that no step takes many rows along that point at its own.
        for rows in sorted(hidden, key=QuerySet.count, reverse=True):
            delete_in_steps(rows, ROWS_PER_DISCARD)
        pending.delete()


def discard_abandoned_loads() -> None:
    """Deletes the rows of loads whose process has died."""
    for study_id, kind in PendingLoad.objects.values_list("study", "kind"):
        with exclusive(lock_name(study_id, kind), wait=False) as was_free:
            if was_free:
                discard(study_id, kind)


def refuse_during_load(study: Study, *kinds: str) -> None:
    """Refuses a change that a pending load's hidden rows could clash with. Call it with the study locked."""
    if study.pending_loads.filter(kind__in=kinds).exists():
        raise being_loaded(study)


@contextmanager
def unless_loading(study: Study, kind: str) -> Iterator[None]:
    """Refuses while a load of this kind is at work, and keeps off the next. That load itself may go on."""
    name = lock_name(study.pk, kind)
    with nullcontext(True) if is_held(name) else exclusive(name, wait=False) as had:
        if not had:
            raise being_loaded(study)
        yield


def being_loaded(study: Study) -> ReflectError:
    return ReflectError(
        f"Nothing was done, because a file is being loaded into {study.name}. Try again after that.",
        code="loading",
    )
