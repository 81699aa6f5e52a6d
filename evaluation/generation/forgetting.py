"""Keeps text that is erased during a run out of the model or the prompts that the run leaves."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from django.db.models import Q

from collection.lib.errors import ReflectError
from collection.models import Study


def was_text_erased(study: Study, *, since: datetime) -> bool:
    """Whether someone was erased whose answers or turns a system may have been given as examples."""
    is_recent = Q(erased_at__gte=since) | Q(erased_at__isnull=False, decision_under_way=True)
    has_written = Q(cohort__isnull=False) | Q(assignments__task__spoken_dialogues__isnull=False)
    return study.workers.filter(is_recent, has_written).exists()


@contextmanager
def learning_no_erased_text(study: Study, folder: Path, *, read_at: datetime) -> Iterator[None]:
    """Wrap it around training on examples that were read from `read_at` on.

    An erasure deletes the models that exist, but a run that is under way would write its own again.
    """
    try:
        yield
    finally:
        is_deleted = not Study.objects.filter(pk=study.pk, being_deleted=False).exists()
        if is_deleted or was_text_erased(study, since=read_at):
            shutil.rmtree(folder, ignore_errors=True)
            raise ReflectError("Text was erased during the training, so the model is deleted. Train again.")
