"""When a study's settings freeze."""

from django.db.models import Q

from collection.models import Batch, Study
from collection.models.stages import ASKS_FOR_INFERENCES, ASKS_FOR_RESPONSES
from collection.models.tasks import SEEN
from collection.studies.catalog import has_work


def frozen_settings(study: Study) -> dict[str, str]:
    """Returns the settings that can no longer change, each with the reason."""
    frozen = {}
    if has_work(study):
        frozen["questions"] = "A worker has seen a task, so the questions are frozen."
        frozen["responder"] = "A worker has seen a task, so the responder is frozen."
        frozen["show"] = "A worker has seen a task, so the fields that are shown are frozen."
    if study.batches.exists():
        frozen["currency"] = "A batch has been priced in this currency, so it is frozen."
    if any(rows.filter(ASKS_FOR_RESPONSES).exists() for rows in (study.batches, study.tasks)):
        frozen["votes_required"] = "Stage 2 has been priced or begun with this number, so it is frozen."
        frozen["seed"] = "Stage 2's random draws rest on the seed, so it is frozen."
    return frozen | frozen_design(study)


def frozen_design(study: Study) -> dict[str, str]:
    """Returns the frozen parts of a design. What a worker has seen is frozen for good, so that comes last."""

    def is_priced(stages: Q) -> bool:
        return study.batches.filter(stages).exclude(status=Batch.Status.CLOSED).exists()

    def is_seen(stage: Q) -> bool:
        return study.tasks.filter(stage, SEEN).exists()

    frozen = {}
    priced = "An open or paused batch was priced with this setting. Close it to change the setting."
    if is_priced(Q()):
        frozen["questionnaire"] = priced
    if is_priced(ASKS_FOR_INFERENCES | ASKS_FOR_RESPONSES):
        frozen["inferences_per_question"] = priced
    if is_priced(ASKS_FOR_RESPONSES):
        frozen["conditions"] = frozen["response_rubric"] = priced
    if (
        study.questionnaire
        and study.batches.filter(questionnaire_minutes__gt=0, visits__isnull=False).exists()
    ):
        frozen["questionnaire"] = "A worker has seen the questionnaire, so it is frozen."
    if is_seen(ASKS_FOR_INFERENCES):
        frozen["inferences_per_question"] = "A worker has seen a Stage 1 task, so this number is frozen."
    # A worker is drawn, and reads their condition's instructions, before they hold a task.
    if is_seen(ASKS_FOR_RESPONSES) or study.workers.exclude(condition="").exists():
        frozen["conditions"] = "A worker has begun Stage 2, so the conditions are frozen."
        frozen["response_rubric"] = "A worker has begun Stage 2, so the writer's labels are frozen."
    return frozen
