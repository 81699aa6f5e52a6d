"""What studies hold, as plain data."""

from dataclasses import asdict, dataclass
from typing import Any

from collection.batches.progress import Spending, batch_progress, is_finished, spending
from collection.models import Batch, Study
from collection.studies.catalog import listed_studies
from quality.reports.status import study_status
from quality.verdicts import answered_dialogues, exported_responses
from reflect_site.services.stalls import stalls


@dataclass(frozen=True)
class Summary:
    study: Study
    dialogues: int
    dialogues_answered: int
    responses: int
    open_batches: int
    spending: Spending


def summaries(*, archived: bool = False) -> list[Summary]:
    return [
        Summary(
            study,
            study.dialogues.count(),
            answered_dialogues(study).count(),
            exported_responses(study).count(),
            study.batches.filter(status=Batch.Status.OPEN).exclude(is_finished()).count(),
            spending(study),
        )
        for study in listed_studies(archived=archived)
    ]


def status_data(study: Study) -> dict[str, Any]:
    batches = [asdict(batch) for batch in batch_progress(study)]
    stalled = {"stalls": [asdict(each) for each in stalls(study)]}
    status = asdict(study_status(study))
    for name in ("conditions", "conversations"):  # Only a study whose design has these gets them.
        if not status[name]:
            del status[name]
    return stalled | status | {"spending": asdict(spending(study)), "batches": batches}
