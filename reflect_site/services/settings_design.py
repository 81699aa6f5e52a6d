"""The rules that tie a study's design to its other settings: conditions, their checks, and placeholders."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from collection.lib.errors import ReflectError
from collection.lib.inputs import BadInput, KeyPath
from collection.lib.placeholders import refuse_placeholders
from collection.models import Condition, Study, Wording
from collection.models.stages import stages_with
from collection.models.studies import OVERVIEW
from collection.studies.catalog import default_wording
from collection.studies.conditions import CONTROL
from evaluation.ratings.systems import check_condition_names
from reflect_site.services.settings_language import is_default

Values = Mapping[str, Any]
INSTRUCTIONS = Wording.Kind.STAGE_2.value
# These are read before there is a dialogue, so no field can be filled in.
WELCOME_TEXTS = (Wording.Kind.CONSENT, OVERVIEW)


def with_instructions(condition: Values, language: str) -> dict[str, Any]:
    """Gives a control without instructions the default ones, and takes those from any other condition."""
    own = condition.get("wording", {}).get(INSTRUCTIONS, "")
    if not (shows_inferences := condition.get("inferences", True)):
        own = own or default_wording(CONTROL, language)
    elif is_default(CONTROL, own):
        own = ""
    named = {"name": condition["name"], "inferences": shows_inferences}
    return named | ({"wording": {INSTRUCTIONS: own}} if own else {})


def refuse_misfits(study: Study, current: Values, changes: Values) -> None:
    """Refuses changes that are each valid, but don't fit the study's other settings."""
    settings = {**current, **changes}
    if OVERVIEW in settings["wording"] and not (settings["conditions"] or current["conditions"]):
        raise BadInput(("wording", OVERVIEW), "Only a study with conditions shows an overview.")
    for index, each in enumerate(changes.get("conditions", [])):
        try:
            check_condition_names(study, [Condition(each["name"], each["inferences"])])
        except ReflectError as error:
            raise BadInput(("conditions", index, "name"), str(error)) from error
    if {"conditions", "checks"} & set(changes):
        refuse_unfit_checks(settings["checks"], settings["conditions"])
    refuse_new_placeholders(current, settings)


def refuse_unfit_checks(checks: list[Values], conditions: list[Values]) -> None:
    names, stages = [each["name"] for each in conditions], stages_with(has_conditions=True)
    for index, check in enumerate(checks):
        if (name := check.get("condition")) and name not in names:
            known = f"There are: {', '.join(names)}." if names else "The study has none."
            raise BadInput(("checks", index, "condition"), f"There is no condition named “{name}”. {known}")
        if name and check["stage"] not in stages:
            raise BadInput(("checks", index, "condition"), "Only Stage 2 has conditions.")
    named = {each.get("condition", "") for each in checks if each["stage"] in stages}
    # A check that names no condition is about the study's own instructions.
    without = [
        each["name"]
        for each in conditions
        if each["name"] not in named and ("wording" in each or "" not in named)
    ]
    if named and without:
        raise BadInput(
            ("checks",),
            f"Workers in {' and '.join(without)} would get no comprehension check, so the conditions "
            "would be screened unequally. Give every condition a check, or none. One that names no "
            "condition goes only to those without instructions of their own.",
            code="unequal_checks",
        )
    if "" in named and conditions and all("wording" in each for each in conditions):
        raise BadInput(
            ("checks",),
            "Every condition has instructions of its own, so a Stage 2 check must name its condition.",
        )


def texts_for_workers(settings: Values) -> Iterator[tuple[KeyPath, str]]:
    for kind, text in settings["wording"].items():
        yield ("wording", kind), text
    for index, condition in enumerate(settings["conditions"]):
        for kind, text in condition.get("wording", {}).items():
            yield ("conditions", index, "wording", kind), text
    for key, fields in {"questions": ["text"], "checks": ["text", "right_answer", "wrong_answers"]}.items():
        for (index, row), name in product(enumerate(settings[key]), fields):
            yield (key, index, name), "\n".join(row[name]) if isinstance(row[name], list) else row[name]


def placeholders_at(path: KeyPath, show: list[str]) -> list[str]:
    if path[0] == "questions":
        return ["speaker", "responder", *show]
    return [] if path[0] == "checks" or path[-1] in WELCOME_TEXTS else show


def refuse_new_placeholders(current: Values, settings: Values) -> None:
    """Checks the texts that change or lose a field, and no others, since frozen questions can't be mended."""
    stored, dropped = set(texts_for_workers(current)), set(current["show"]) - set(settings["show"])
    for path, text in texts_for_workers(settings):
        if (path, text) not in stored or any(f"{{{name}}}" in text for name in dropped):
            try:
                refuse_placeholders(text, placeholders_at(path, settings["show"]), markdown="wording" in path)
            except ReflectError as error:
                raise BadInput(path, str(error), code=error.code) from error
