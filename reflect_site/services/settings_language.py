"""Keeps a study's defaults in its language. What a researcher has written stays as it is."""

from typing import Any

from collection.lib.languages import language_choices
from collection.models.studies import DEFAULT_MODEL, MULTILINGUAL_MODEL
from collection.studies.catalog import default_wording
from collection.studies.conditions import CONTROL
from collection.studies.ready_designs import ready_designs


def is_default(kind: str, text: str) -> bool:
    return any(text == default_wording(kind, code) for code, _ in language_choices())


def following(kind: str, text: str, language: str) -> str:
    return default_wording(kind, language) if is_default(kind, text) else text


def conditions_in(language: str, conditions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Returns the conditions with a control's default instructions in this language."""
    return [
        each | {"wording": {kind: following(CONTROL, text, language) for kind, text in own.items()}}
        if (own := each.get("wording"))
        else each
        for each in conditions
    ]


def in_their_language(current: dict[str, Any], wanted: dict[str, Any], *, frozen: bool) -> dict[str, Any]:
    """Returns the wanted settings with every default text, and the default model, in the wanted language."""
    if "language" not in wanted:
        return wanted
    given, language = current | wanted, wanted["language"]
    followed: dict[str, Any] = {
        "wording": {kind: following(kind, text, language) for kind, text in given["wording"].items()},
        "conditions": conditions_in(language, given["conditions"]),
    }
    for design in ready_designs().values():
        if any(given["questions"] == design.settings_in(code)["questions"] for code, _ in language_choices()):
            # Frozen questions stay in their language. Another design's questions go on to be refused.
            stay = frozen and dimensions(given) == dimensions(current)
            followed["questions"] = (current if stay else design.settings_in(language))["questions"]
    if language != "en" and given["model"] == DEFAULT_MODEL:
        followed["model"] = MULTILINGUAL_MODEL
    elif language == "en" != current["language"] and given["model"] == current["model"] == MULTILINGUAL_MODEL:
        followed["model"] = DEFAULT_MODEL
    return wanted | followed


def dimensions(settings: dict[str, Any]) -> list[str]:
    return [each["dimension"] for each in settings["questions"]]
