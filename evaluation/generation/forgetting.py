"""Keeps text that is erased during a training run out of the model that the run leaves."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from django.db.models import Q

from collection.lib.errors import ReflectError
from collection.models import Study


@contextmanager
def learning_no_erased_text(study: Study, folder: Path, *, read_at: datetime) -> Iterator[None]:
    """Wrap it around training on examples that were read from `read_at` on.

    An erasure deletes the models that exist, but a run that is under way would write its own again.
    """
    try:
        yield
    finally:
        since = Q(erased_at__gte=read_at) | Q(erased_at__isnull=False, decision_under_way=True)
        is_deleted = not Study.objects.filter(pk=study.pk, being_deleted=False).exists()
        if is_deleted or study.workers.filter(since, cohort__isnull=False).exists():
            shutil.rmtree(folder, ignore_errors=True)
            raise ReflectError("Text was erased during the training, so the model is deleted. Train again.")
