"""A dialogue's context and metadata as text for workers, beside the turns or in place of a placeholder."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

CONTEXT = "context"
# Any other field is labelled with its own name, which its researcher can give in any language.
LABELS = {
    CONTEXT: gettext_noop("The situation"),
    "persona": gettext_noop("Persona"),
    "personas": gettext_noop("Personas"),
    "topic": gettext_noop("Topic"),
    "emotion": gettext_noop("Emotion"),
    "goal": gettext_noop("Goal"),
    "knowledge": gettext_noop("Background knowledge"),
    "relationship": gettext_noop("Relationship"),
}
SENTENCE_ENDS = tuple(".!?…。！？؟")


class HasFields(Protocol):
    pk: Any
    context: Any
    metadata: Any


class ShownField(NamedTuple):
    name: str
    label: str
    lines: list[str]

    @property
    def text(self) -> str:
        return " ".join(joined(self.lines).split())


@lru_cache(1000)
def plain_name(name: str) -> str:
    """Returns the form in which names are compared, since files spell one field in several ways."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def label_of(name: str) -> str:
    plain = plain_name(name)
    return _(LABELS[plain]) if plain in LABELS else capfirst(re.sub(r"[_.]+", " ", name).strip())


def value_in(fields: Any, name: str) -> Any:
    """Finds a field by its name, or one inside another by a path such as `user.persona`."""
    if not isinstance(fields, Mapping):
        return None
    by_name = {plain_name(key): value for key, value in fields.items()}
    outer, _dot, inner = (name := plain_name(name)).partition(".")
    return by_name[name] if name in by_name else value_in(by_name.get(outer), inner)


def joined(lines: Iterable[str]) -> str:
    text = ""
    for line in lines:
        text += (" " if text.endswith(SENTENCE_ENDS) else "; ") + line if text else line
    return text


def lines_of(value: Any) -> list[str]:
    """Gives a line for each item of a list or each key of a mapping, and none for what is empty."""
    if isinstance(value, Mapping):
        return [f"{label_of(key)}: {text}" for key, each in value.items() if (text := joined(lines_of(each)))]
    if isinstance(value, list):
        return [text for each in value if (text := joined(lines_of(each)))]
    if isinstance(value, bool):
        return [_("Yes") if value else _("No")]
    return [text] if value is not None and (text := str(value).strip()) else []


def field_of(context: str, metadata: Any, name: str) -> Any:
    value = context if plain_name(name) == CONTEXT else value_in(metadata, name)
    if isinstance(value, str) and value.startswith(("[", "{")):  # A spreadsheet's cell holds a list as JSON.
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def lines_in(dialogue: HasFields, name: str) -> list[str]:
    return lines_of(field_of(dialogue.context, dialogue.metadata, name))


def shown_fields(names: Iterable[str], dialogue: HasFields | None) -> list[ShownField]:
    """Lists those of the fields that the dialogue has. With none, or an unsaved example, each has a note."""
    if dialogue is None or dialogue.pk is None:
        note = _("(%(label)s: shown with each conversation)")
        return [ShownField(name, label_of(name), [note % {"label": label_of(name)}]) for name in names]
    lines = {name: lines_in(dialogue, name) for name in names}
    return [ShownField(name, label_of(name), own) for name, own in lines.items() if own]


def fillings(names: Iterable[str], dialogue: HasFields | None) -> dict[str, str]:
    """Returns the text that stands in for each field's placeholder."""
    texts = {each.name: each.text for each in shown_fields(names, dialogue)}
    return {f"{{{name}}}": texts.get(name) or _("(not given)") for name in names}


def described(names: Iterable[str], dialogue: HasFields) -> list[str]:
    """Gives a line for each field that the dialogue has, as a model's prompt shows it."""
    return [f"{each.label}: {each.text}" for each in shown_fields(names, dialogue)]
