"""The lines that a researcher plants in rounds, with their right answers, as a study's settings hold them."""

from typing import Any

from collection.lib import shapes
from collection.lib.errors import ReflectError
from collection.lib.shapes import BadSetting, SettingPath
from collection.models import Study
from evaluation.models import NO, YES
from evaluation.ratings.rubrics import asked_in, find_rubric

KEYS = ["rubric", "text", "answers"]
MOST_ITEMS = 200


def cleaned_items(value: object, path: SettingPath) -> list[dict[str, Any]]:
    return [cleaned_item(item, at) for at, item in shapes.items(value, path, least=0, most=MOST_ITEMS)]


def cleaned_item(value: object, path: SettingPath) -> dict[str, Any]:
    given = shapes.mapping(value, path, KEYS, required=KEYS)
    try:
        rubric = find_rubric(shapes.text(given["rubric"], (*path, "rubric"), longest=50))
    except ReflectError as error:
        raise BadSetting((*path, "rubric"), str(error)) from error
    options, answers = {each.key: each.options for each in asked_in(rubric)}, {}
    for key, answer in shapes.mapping(given["answers"], (*path, "answers"), options).items():
        answers[key] = str(answer)
        if list(options[key]) == [YES, NO]:
            answers[key] = {"true": YES, "false": NO}.get(word := str(answer).lower(), word)
        if answers[key] not in options[key]:
            raise BadSetting((*path, "answers", key), f"Give one of: {', '.join(options[key])}.")
    if not answers:
        raise BadSetting((*path, "answers"), "Give the right answer to at least one criterion.")
    text = shapes.text(given["text"], (*path, "text"), longest=1000)
    return {"rubric": rubric.name, "text": text, "answers": answers}


def known_items(study: Study) -> list[dict[str, Any]]:
    checks = study.planted_checks.filter(removed=False).exclude(rubric="").order_by("pk")
    return [dict(each) for each in checks.values(*KEYS)]


def set_known_items(study: Study, items: list[dict[str, Any]]) -> None:
    """One that stays keeps its record. One that goes keeps its row, since a page may be showing it."""
    new = list(items)
    for check in study.planted_checks.filter(removed=False).exclude(rubric=""):
        if (item := {key: getattr(check, key) for key in KEYS}) in new:
            new.remove(item)
        else:
            study.planted_checks.filter(pk=check.pk).update(removed=True)
    for item in new:
        study.planted_checks.create(**item)
