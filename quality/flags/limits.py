"""Where a study's flags can't be taken at face value."""

from collection.models import Study
from collection.models.studies import DEFAULT_MODEL


def flag_limits(study: Study) -> list[str]:
    notes = []
    if study.language != "en":
        own = (
            "The study's own terms are flagged too."
            if study.abusive_terms
            else "Add the study's own in its settings."
        )
        notes.append(f"The list of abusive words is English-only. {own}")
    if study.language != "en" or study.model != DEFAULT_MODEL:
        notes.append(
            "The flags for unrelated, repeated and restated answers, and for speed, were tuned on English "
            "with the default model. They are untuned for this study."
        )
    return notes
