from typing import Any

from collection.models import Study
from conversation.models import Setup


def mark_study(instance: Setup, created: bool, **_: Any) -> None:
    """Notes on a new setup's study that it has talks, so that other studies' pages need no query for it."""
    if created:
        Study.objects.filter(batches=instance.batch_id).update(has_talks=True)
        instance.batch.study.has_talks = True
