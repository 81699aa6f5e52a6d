"""Keeps a study's defaults in its language. What a researcher has written stays as it is."""

from typing import Any

from collection.lib.languages import language_choices
from collection.models.studies import DEFAULT_MODEL, MULTILINGUAL_MODEL
from collection.studies.catalog import default_questions, default_wording


def in_their_language(current: dict[str, Any], wanted: dict[str, Any], *, frozen: bool) -> dict[str, Any]:
    """Returns the wanted settings with every default text, and the default model, in the wanted language."""
    if "language" not in wanted:
        return wanted
    given, language = current | wanted, wanted["language"]
    languages = [code for code, _ in language_choices()]
    followed: dict[str, Any] = {
        "wording": {
            kind: default_wording(kind, language)
            if text in (default_wording(kind, each) for each in languages)
            else text
            for kind, text in given["wording"].items()
        }
    }
    if given["questions"] in map(default_questions, languages):
        followed["questions"] = current["questions"] if frozen else default_questions(language)
    if language != "en" and given["model"] == DEFAULT_MODEL:
        followed["model"] = MULTILINGUAL_MODEL
    elif language == "en" != current["language"] and given["model"] == current["model"] == MULTILINGUAL_MODEL:
        followed["model"] = DEFAULT_MODEL
    return wanted | followed
