"""What workers said of their own replies, as columns, and of themselves, as a format apart."""

from collections.abc import Iterator, Mapping
from typing import Any

from collection.lib.questions import Asked, Kind, questions_in
from collection.models import Study
from quality.reports.own_answers import respondents

LABEL_PREFIX = "writer_"


def column_type(asked: Asked) -> str:
    return "list" if asked.has_parts else "int" if asked.type == Kind.SCALE else "string"


def values_of(questions: list[Asked], answers: Mapping[str, str], prefix: str = "") -> dict[str, Any]:
    """Gives each question its column, which is null where it has no answer."""
    return {
        prefix + each.key: each.plain(answers[each.key]) if each.key in answers else None
        for each in questions
    }


class WriterLabels:
    """The columns of a study's `response_rubric`. A study without one has none."""

    def __init__(self, study: Study) -> None:
        self.questions = questions_in(study.response_rubric)
        self.columns = {LABEL_PREFIX + each.key: column_type(each) for each in self.questions}

    def values(self, labels: Mapping[str, str]) -> dict[str, Any]:
        return values_of(self.questions, labels, LABEL_PREFIX)


def questionnaire_columns(study: Study) -> dict[str, str]:
    return {"worker": "string"} | {each.key: column_type(each) for each in questions_in(study.questionnaire)}


def questionnaire_rows(study: Study) -> Iterator[dict[str, Any]]:
    questions = questions_in(study.questionnaire)
    # A platform lists its people in the order of their arrival, so that order would give away who is who.
    rows = respondents(study).order_by("pseudonym").values_list("pseudonym", "questionnaire")
    for pseudonym, answers in rows.iterator():
        yield {"worker": pseudonym} | values_of(questions, answers or {})
