"""The lines that a researcher plants in rounds, with their right answers, as a study's settings hold them."""

from typing import Annotated, Any

from pydantic import ValidationInfo, field_validator, model_validator

from collection.access.acting import acting
from collection.lib.inputs import Input, checked, option, refuse_at
from collection.lib.questions import Kind
from collection.models import Study
from evaluation.models import WHOLES, Target
from evaluation.ratings.answers import BadAnswer, answer_in
from evaluation.ratings.rubrics import LONGEST_FULL_NAME, asked_in, find_rubric, source_of

KEYS = ["rubric", "text", "answers"]
MOST_ITEMS = 200


def names_a_rubric(name: str) -> str:
    find_rubric(name)
    return name


class PlantedItem(Input):
    rubric: Annotated[str, checked(names_a_rubric)] = option(..., max_length=LONGEST_FULL_NAME)
    text: str = option(..., label="What raters see", min_length=1, max_length=1000)
    answers: dict[str, str | bool | int | list[str]] = option(
        ..., "a criterion's key and its answer, as in “sensible: no”", label="Right answers"
    )

    @model_validator(mode="wrap")
    @classmethod
    def stays_without_its_rubric(cls, given: Any, check: Any) -> Any:
        """Keeps a stored item whose rubric is gone, since the name may now find somebody else's."""
        study = acting().study
        if study and is_stored(study, given) and not source_of(study, given["rubric"]):
            return cls.model_construct(**given)
        return check(given)

    @field_validator("answers")
    @classmethod
    def are_possible(cls, given: dict[str, Any], known: ValidationInfo) -> dict[str, str]:
        if "rubric" not in known.data:
            return given
        rubric = find_rubric(known.data["rubric"])
        if rubric.target in WHOLES:
            refuse_at((), f"{rubric} is about a dialogue as a whole, so no line can be planted in its tasks.")
        if rubric.target == Target.MATCH:
            refuse_at((), f"{rubric} is about two answers together, so no line can be planted in its tasks.")
        questions, answers = {each.key: each for each in asked_in(rubric)}, {}
        for key, answer in given.items():
            if not (asked := questions.get(key)):
                refuse_at((key,), f"There is no such key. There are: {', '.join(questions)}.")
            if asked.type == Kind.TEXT:
                refuse_at((key,), "Free text has no right answer.")
            try:
                answers[key] = answer_in(asked, answer)
            except BadAnswer as problem:
                usual = f"Give one of: {', '.join(asked.options)}."
                refuse_at((key,), usual if asked.has_categories else f"It is “{answer}”, {problem}.")
        if not answers:
            refuse_at((), "Give the right answer to at least one criterion.")
        return answers


def is_stored(study: Study, item: Any) -> bool:
    if not (isinstance(item, dict) and isinstance(name := item.get("rubric"), str) and name.isprintable()):
        return False
    return item in study.planted_checks.filter(removed=False, rubric=name).exclude(rubric="").values(*KEYS)


def known_items(study: Study) -> list[dict[str, Any]]:
    checks = study.planted_checks.filter(removed=False).exclude(rubric="").order_by("pk")
    return [dict(each) for each in checks.values(*KEYS)]


def set_known_items(study: Study, items: list[dict[str, Any]]) -> None:
    """Replaces the items. One that stays keeps its record, and one that goes keeps its row for open pages."""
    new = list(items)
    for check in study.planted_checks.filter(removed=False).exclude(rubric=""):
        if (item := {key: getattr(check, key) for key in KEYS}) in new:
            new.remove(item)
        else:
            study.planted_checks.filter(pk=check.pk).update(removed=True)
    for item in new:
        study.rubrics.add(rubric := find_rubric(item["rubric"]))
        study.planted_checks.create(**item | {"rubric": rubric.name})
