"""What a researcher can say about a file, beyond what it says itself."""

import codecs
import re
import shlex
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from zoneinfo import available_timezones

from collection.lib.errors import ReflectError
from collection.studies.base_turns import checked_rule

FIELD = re.compile(
    "id|context|speaker|speakers|turns|base_turn|score|text|turn|messages|dialogue|prompt|response|dimension"
    r"|inference|worker|rater|system|(turn|answer|inference|plausible|reaction|response)_\d+"
)
# What the admin's upload form calls each option.
PAGE_LABELS = {
    "base_turn": "Base turn",
    "encoding": "Encoding",
    "one_dialogue": "Each file is one dialogue",
    "skip_invalid": "Skip bad records",
    "stage": "Stage",
    "time_zone": "Time zone",
    "turn_separator": "Turn separator",
}
# What it calls the two ways with a dialogue whose id is taken.
CLASH_LABELS = {"replace": "Replace", "keep_both": "Keep both"}
MTURK_HEADINGS = {"workerid", "assignmentid", "assignmentstatus", "accepttime", "submittime"}


@lru_cache(maxsize=4096)
def field_name(heading: str) -> str:
    """Makes `Base turn`, `base-turn` and `Turn1` into `base_turn` and `turn_1`."""
    words = re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFKC", heading).casefold())
    name = "_".join(str(int(word)) if word.isdecimal() and len(word) < 9 else word for word in words)
    return joined if (joined := name.replace("_", "")) in MTURK_HEADINGS else name


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"
    columns: dict[str, str] = field(default_factory=dict)  # From the file's name for a field to ours.
    stage: int | None = None
    base_turn: str = ""
    turn_separator: str = ""
    skip_invalid: bool = False
    one_dialogue: bool = False
    time_zone: str = ""
    asker: str = "command"  # Or "page" or "python". Advice is in the words of whoever is reading the file.

    def name_for(self, option: str) -> str:
        if self.asker == "page":
            return f"“{(PAGE_LABELS | CLASH_LABELS)[option]}”"
        return option if self.asker == "python" else f"--{option.replace('_', '-')}"

    def advice(self, option: str, value: object = True) -> str:
        """How to give the option."""
        name = self.name_for(option)
        if self.asker == "page":
            return f"{name} " + ("ticked" if value is True else f"set to {value}")
        if self.asker == "python":
            return f"{name}={value!r}"
        return name + ("" if value is True else f" {shlex.quote(str(value))}")

    def mapping_advice(self, ours: str, theirs: str) -> str:
        if self.asker == "page":
            return f"“{ours}” set to {theirs}"
        if self.asker == "python":
            return f"columns={{{ours!r}: {theirs!r}}}"
        return f"--column {shlex.quote(f'{ours}={theirs}')}"

    def name_of(self, heading: str) -> str:
        """A mapped column takes its field's name from any column that had it."""
        name = field_name(heading)
        is_taken = ("id" if name == "dialogue_id" else name) in self.columns.values()
        return self.columns.get(name, f"unused_{name}" if is_taken else name)


def read_options(
    encoding: str,
    mappings: Iterable[str],
    stage: int | None,
    *,
    own_fields: Collection[str] = (),
    **more: Any,
) -> ReadOptions:
    """`more` has the other fields of `ReadOptions`. `own_fields` can be mapped beside the usual ones."""
    try:
        codecs.encode("", encoding).decode(encoding)
    except (LookupError, ValueError, TypeError, AttributeError):
        raise ReflectError(f"“{encoding}” is not an encoding. Try cp1252, latin-1 or utf-16.") from None
    columns: dict[str, str] = {}
    for mapping in filter(None, map(str.strip, mappings)):
        ours, _, theirs = map(field_name, mapping.partition("="))
        ours = "id" if ours == "dialogue_id" else ours
        if not (theirs and (FIELD.fullmatch(ours) or ours in own_fields)):
            raise ReflectError(f"“{mapping}” is not a column mapping. Write ours first, as in context=Event.")
        if theirs in columns or ours in columns.values():
            raise ReflectError(f"“{mapping}” repeats a name of another mapping.")
        columns[theirs] = ours
    given = {name: value for name, value in more.items() if value is not None}
    if given.get("time_zone") and given["time_zone"] not in available_timezones():
        raise ReflectError(f"“{given['time_zone']}” is not a time zone. Write it like Europe/Berlin or UTC.")
    given["base_turn"] = checked_rule(given.get("base_turn"))
    return ReadOptions(encoding, columns, stage, **given)
