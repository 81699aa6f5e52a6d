"""The rubrics that a study asks its own workers: `questionnaire` and `response_rubric`.

A study stores its own copy of each, with `name`, `introduction`, `questions` and each question's `notes`.
A copy is untranslated, so that it follows the study's language.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.utils.safestring import SafeString
from django.utils.translation import gettext

from collection.lib.questions import MOST_BUTTONS, Asked, Kind, questions_in
from collection.models.studies import rendered

RubricCopy = Mapping[str, Any]
# These are guesses, in seconds: at reading a question, at weighing or placing an option, and at writing.
TO_READ, TO_WEIGH, TO_PLACE, TO_WRITE = 4, 0.75, 3, 40
CHARACTERS_READ_A_SECOND = 23


def seconds_to_answer(asked: Asked) -> float:
    if asked.type == Kind.TEXT:
        return TO_READ + TO_WRITE
    options = min(len(asked.options), MOST_BUTTONS) if asked.type == Kind.SCALE else len(asked.options)
    return TO_READ + options * (TO_PLACE if asked.type == Kind.RANKING else TO_WEIGH)


def minutes_for(rubric: RubricCopy, times: int = 1) -> int:
    """Estimates the whole minutes that it takes to read the rubric once, and to answer it so many times."""
    if not rubric:
        return 0
    texts = [rubric["introduction"], *(text for notes in rubric["notes"].values() for _mark, text in notes)]
    reading = sum(map(len, texts)) / CHARACTERS_READ_A_SECOND
    return math.ceil((reading + times * sum(map(seconds_to_answer, questions_in(rubric)))) / 60)


def translated_questions(rubric: RubricCopy) -> list[tuple[Asked, dict[str, str]]]:
    """Lists the questions in the active language, each with what its options are called there."""
    found = []
    for asked in questions_in(rubric):
        question = gettext(asked.question)
        # A researcher's own option may happen to be in a catalogue, so only a shipped one is looked up.
        is_shipped = question != asked.question and asked.type != Kind.YES_NO
        names = {each: gettext(each) for each in asked.options if is_shipped}
        ends = [gettext(each) if is_shipped else each for each in asked.ends]
        found.append((replace(asked, question=question, ends=ends), names))
    return found


def introduction_of(rubric: RubricCopy) -> SafeString:
    return rendered(rubric["introduction"] and gettext(rubric["introduction"]))


def notes_on(rubric: RubricCopy, key: str) -> SafeString:
    """Renders a question's definition, the meanings of its options, and its examples."""
    return rendered("\n\n".join(mark + gettext(text) for mark, text in rubric["notes"][key]))
