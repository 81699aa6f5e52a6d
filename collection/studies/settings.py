"""When a study's settings freeze."""

from collection.models import Study
from collection.models.stages import ASKS_FOR_RESPONSES
from collection.studies.catalog import has_work


def frozen_settings(study: Study) -> dict[str, str]:
    """Returns the settings that can no longer change, each with the reason."""
    frozen = {}
    if has_work(study):
        frozen["questions"] = "A worker has seen a task, so the questions are frozen."
        frozen["responder"] = "A worker has seen a task, so the responder is frozen."
    if study.batches.exists():
        frozen["currency"] = "A batch has been priced in this currency, so it is frozen."
    if any(rows.filter(ASKS_FOR_RESPONSES).exists() for rows in (study.batches, study.tasks)):
        frozen["votes_required"] = "Stage 2 has been priced or begun with this number, so it is frozen."
        frozen["seed"] = "Stage 2's random draws rest on the seed, so it is frozen."
    return frozen
