"""What studies hold, as plain data."""

from dataclasses import asdict
from typing import Any

from collection.batches.progress import batch_progress, is_finished, spending
from collection.models import Batch, Study
from collection.models.stages import stages_with
from conversation.progress import talk_progress
from quality.reports.status import study_status
from quality.verdicts import answered_dialogues, exported_responses
from reflect_site.services.stalls import stalls


def has_only_talks(study: Study) -> bool:
    """Whether the figures on inferences and responses would all be empty ones that nobody asked for."""
    return study.has_talks and not study.batches.filter(stage__in=stages_with(has_cohort=True)).exists()


def progress_data(study: Study) -> dict[str, Any]:
    """What a list of studies says about each."""
    return {
        "dialogues": study.dialogues.count(),
        "dialogues_answered": answered_dialogues(study).count(),
        "responses": exported_responses(study).count(),
        "open_batches": study.batches.filter(status=Batch.Status.OPEN).exclude(is_finished()).count(),
        "committed_cents": spending(study).committed_cents,
        "currency": study.currency,
    }


def status_data(study: Study) -> dict[str, Any]:
    batches = [asdict(batch) for batch in batch_progress(study)]
    stalled = {"stalls": [asdict(each) for each in stalls(study)]}
    status = asdict(study_status(study))
    for name in ("conditions", "conversations"):  # Only a study whose design has these gets them.
        if not status[name]:
            del status[name]
    if study.has_talks:
        status["live_conversations"] = asdict(talk_progress(study))
    return stalled | status | {"spending": asdict(spending(study)), "batches": batches}
