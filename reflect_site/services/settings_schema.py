"""The keys of a study's settings, and what each may hold. Values may come as typed text."""

from collections.abc import Callable, Mapping
from typing import Any

from collection.lib import shapes
from collection.lib.errors import ReflectError
from collection.lib.languages import language_choices, language_code
from collection.lib.money import decimal_amount, parse_cents
from collection.lib.shapes import BadSetting, SettingPath
from collection.lib.text import listed
from collection.models import StageNumber, Study, Wording
from collection.models.studies import MOST_QUESTIONS
from collection.studies.selection import model_name_or_folder
from collection.studies.settings import check_fields
from evaluation.ratings.known_items import cleaned_items

# These keys are the study's fields of the same name.
FIELDS = [
    "language", "votes_required", "hold_for_review", "block_paste", "spot_check_percent", "seed", "model",
    "min_score", "min_turns", "currency", "responder", "planted_percent", "hold_back_on_concern",
]  # fmt: skip
MOST_CHECKS = 10
LONGEST_WORDING = 20_000


def cleaned(given: Mapping[str, Any]) -> dict[str, Any]:
    """The given settings, in the form that `read_settings` gives."""
    given = shapes.mapping(given, (), [*FIELDS, *CLEANERS])
    return {key: CLEANERS.get(key, field_value)(value, (key,)) for key, value in given.items()}


def field_value(value: object, path: SettingPath) -> Any:
    study, name = Study(), str(path[-1])
    if isinstance(getattr(study, name), bool):
        return shapes.boolean(value, path)
    typed = shapes.text(value, path, longest=500, required=name != "min_score")
    if name == "language":
        typed = language_code(typed)
        if typed not in (known := dict(language_choices())):
            raise BadSetting(path, f"There is no such translation. There are: {', '.join(known)}.")
    if typed.lower() == "nan":
        raise BadSetting(path, "Give a number.")
    setattr(study, name, model_name_or_folder(typed) if name == "model" else typed or None)
    check_fields(study, [name])
    return getattr(study, name)


def amount(value: object, path: SettingPath) -> str:
    typed = shapes.text(value, path, longest=30)
    try:
        return decimal_amount(parse_cents(typed))
    except ReflectError as error:
        raise BadSetting(path, str(error)) from error


def budget(value: object, path: SettingPath) -> str | None:
    return None if value is None or value == "" else amount(value, path)


def questions(value: object, path: SettingPath) -> list[dict[str, str]]:
    lengths = {"dimension": 100, "text": 300}
    found = []
    for at, item in shapes.items(value, path, least=1, most=MOST_QUESTIONS):
        each = shapes.mapping(item, at, lengths, required=lengths)
        found.append({key: shapes.text(each[key], (*at, key), longest=most) for key, most in lengths.items()})
    return found


def checks(value: object, path: SettingPath) -> list[dict[str, Any]]:
    return [check(item, at) for at, item in shapes.items(value, path, least=0, most=MOST_CHECKS)]


def check(value: object, path: SettingPath) -> dict[str, Any]:
    keys = ["stage", "text", "right_answer", "wrong_answers"]
    given = shapes.mapping(value, path, keys, required=keys)
    if str(given["stage"]) not in map(str, StageNumber.values):
        raise BadSetting((*path, "stage"), "Give 1 or 2.")
    text, right = (shapes.text(given[key], (*path, key), longest=300) for key in ("text", "right_answer"))
    options = shapes.items(given["wrong_answers"], (*path, "wrong_answers"), least=1, most=20)
    wrong = [" ".join(shapes.text(each, at, longest=300).split()) for at, each in options]
    if " ".join(right.split()).casefold() in map(str.casefold, wrong):
        raise BadSetting((*path, "wrong_answers"), f"“{right}” is both the right answer and a wrong one.")
    return {"stage": int(given["stage"]), "text": text, "right_answer": right, "wrong_answers": wrong}


def abusive_terms(value: object, path: SettingPath) -> list[str]:
    terms = shapes.items(listed(value) if isinstance(value, str) else value, path, least=0, most=2000)
    return [" ".join(shapes.text(term, at, longest=100).split()) for at, term in terms]


def wording(value: object, path: SettingPath) -> dict[str, str]:
    given = shapes.mapping(value, path, Wording.Kind.values)
    return {kind: shapes.text(text, (*path, kind), longest=LONGEST_WORDING) for kind, text in given.items()}


CLEANERS: dict[str, Callable[[object, SettingPath], Any]] = {
    "budget": budget,
    "target_hourly_rate": amount,
    "questions": questions,
    "responder": lambda value, path: shapes.text(value, path, longest=100, required=False),
    "abusive_terms": abusive_terms,
    "checks": checks,
    "planted_items": cleaned_items,
    "wording": wording,
}
