"""Copying a rubric into a study, as its questionnaire or for writers to label their own replies by."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

from collection.lib.errors import ReflectError
from collection.lib.languages import speaking
from evaluation.models import Criterion, Rubric, Target
from evaluation.ratings.rubrics import asked_in, meanings, rubric_menu

SHIPPED_FOR_WRITERS = ["about_you", "intent", "partner"]


def copy_for_study(rubric: Rubric) -> dict[str, Any]:
    """Returns the value of `Study.questionnaire` or `Study.response_rubric`."""
    if rubric.target == Target.PAIR:
        raise ReflectError(f"“{rubric}” compares two replies, so only a rating round can ask it.")
    if rubric.target == Target.MATCH:
        raise ReflectError(f"“{rubric}” compares two answers, so only a rating round can ask it.")
    criteria = list(rubric.criteria.all())
    if any(each.key == "worker" for each in criteria):
        raise ReflectError(f"“{rubric}” has the key “worker”, which exports need. Choose another key.")
    with speaking("en"):
        questions = [each.data for each in asked_in(rubric, criteria)]
    notes = {each.key: notes_of(each) for each in criteria}
    return {"name": rubric.name, "introduction": rubric.introduction, "questions": questions, "notes": notes}


def notes_of(criterion: Criterion) -> list[list[str]]:
    """Lists what explains a question, as pairs of a mark in Markdown and a text that may be translated."""
    explained = [[f"- **{name}**: ", meaning] for name, meaning in meanings(criterion).items()]
    examples = [["✓ ", criterion.yes_example], ["✗ ", criterion.no_example]]
    return [pair for pair in [["", criterion.definition], *explained, *examples] if pair[1]]


@cache
def shipped_introduction(name: str) -> str:
    path = Path(__file__).with_name("shipped_rubrics") / f"{name}.yaml"
    return str(yaml.safe_load(path.read_text(encoding="utf-8"))["introduction"])


def rubrics_for_rounds() -> list[tuple[str, str]]:
    """A menu without the shipped rubrics that speak to a writer. A researcher's own of that name stays."""
    return [
        choice
        for each, choice in rubric_menu().items()
        if each.name not in SHIPPED_FOR_WRITERS or each.introduction != shipped_introduction(each.name)
    ]


def rubrics_for_a_study() -> list[tuple[str, str]]:
    """A menu of the rubrics that `copy_for_study` takes."""
    return [
        choice for each, choice in rubric_menu().items() if each.target not in {Target.PAIR, Target.MATCH}
    ]
