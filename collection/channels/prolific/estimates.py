"""What a quote allows for beyond the tasks themselves: time to read, and spare visits."""

from collection.channels.base import BatchRequest
from collection.models import Batch, Wording
from collection.stages import STAGES

CHARACTERS_READ_A_MINUTE = 1_400  # About 240 words.


def reading_minutes(request: BatchRequest) -> int:
    """Estimates the time for instructions, a check and consent. Prolific judges pay by the whole visit.

    All conditions are listed as one study, so the one with the most to read sets the time.
    """
    conditions = STAGES[request.stage].conditions_in(request.study) or [""]
    return -(-max(characters_to_read(request, each) for each in conditions) // CHARACTERS_READ_A_MINUTE)


def characters_to_read(request: BatchRequest, condition: str) -> int:
    study, stage, shown = request.study, STAGES[request.stage], {"", condition}
    batch = Batch(study=study, stage=request.stage, instructions=request.instructions)
    texts = [stage.instructions_for(batch, each).text for each in shown]
    texts.append(study.wording(Wording.Kind.CONSENT).text)
    for question in study.check_questions.filter(stage=request.stage, condition__in=shown):
        texts += [question.text, *question.options]
    return sum(map(len, texts))


def spare_visits(request: BatchRequest, places: list[int], quota: int) -> int:
    """Near the end, someone can find only tasks that they have done. The last places then need others."""
    sets = request.study.inferences_per_question
    if request.terms.fill_gaps and sets > 1 and not STAGES[request.stage].judges:
        # The gaps of one context's sets need different writers.
        return min(sets, len(places)) - 1 if quota > 1 else 0
    return max(places) - 1 if len(places) > quota > 1 else 0
