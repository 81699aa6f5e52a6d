"""What a researcher can say about a file, beyond what it says itself."""

import codecs
import re
import unicodedata
from collections.abc import Collection
from functools import cached_property, lru_cache
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import StringConstraints

from collection.lib.errors import ReflectError, Remedy
from collection.lib.inputs import BadInput, Input, Lines, checked, option
from collection.models import StageNumber
from collection.studies.base_turns import BASE_TURN_HELP, BASE_TURN_PLACEHOLDER, BaseTurnRule

FIELD = re.compile(
    "id|context|speaker|speakers|turns|base_turn|score|text|turn|messages|dialogue|prompt|response|dimension"
    r"|inference|worker|rater|system|(turn|answer|inference|plausible|reaction|response)_\d+"
)
FORMATS = {
    "threads": "Message trees or reply-to threads",
    "chatgpt": "ChatGPT export",
    "claude": "Claude export",
    "messenger": "Messenger export",
    "slack": "Slack export",
    "openai": "OpenAI messages",
    "alpaca": "Alpaca instructions",
    "parlai": "ParlAI text",
    "empathetic": "EmpatheticDialogues",
    "webvtt": "WebVTT or SRT subtitles",
    "chat": "Time-stamped chat",
    "blocks": "A blank line, rule or heading between dialogues",
    "runs": "A new dialogue where the id changes or the turns start again",
    "inline": "Named turns on one line",
    "pairs": "Pairs of a name and a text",
    "exchanges": "Two turns in each row or message",
    "plain": "None of these",
}
MTURK_HEADINGS = {"workerid", "assignmentid", "assignmentstatus", "accepttime", "submittime"}


@lru_cache(maxsize=4096)
def field_name(heading: str) -> str:
    """Makes `Base turn`, `base-turn` and `Turn1` into `base_turn` and `turn_1`."""
    words = re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFKC", heading).casefold())
    name = "_".join(str(int(word)) if word.isdecimal() and len(word) < 9 else word for word in words)
    if name == "base_turns":
        return "base_turn"
    return joined if (joined := name.replace("_", "")) in MTURK_HEADINGS else name


def known_encoding(encoding: str) -> str:
    try:
        codecs.encode("", encoding).decode(encoding)
    except (LookupError, ValueError, TypeError, AttributeError):
        raise ReflectError(f"“{encoding}” is not an encoding. Try cp1252, latin-1 or utf-16.") from None
    return encoding


def known_time_zone(name: str) -> str:
    if name and name not in available_timezones():
        raise ReflectError(f"“{name}” is not a time zone. Write it like Europe/Berlin or UTC.")
    return name


class TableOptions(Input):
    """The options that every reader of a file takes."""

    heading = "More options"

    encoding: Annotated[str, checked(known_encoding)] = option("utf-8", "of a text file, such as cp1252")
    columns: Lines = option(
        (),
        "the file's name for a field, ours first, as in context=Event",
        label="Column mapping",
        flag="--column",
        placeholder="FIELD=NAME",
    )
    set_aside: Lines = option(
        (), "a column that doesn't mean what its name suggests", label="Set aside", placeholder="NAME"
    )

    @cached_property
    def aside(self) -> set[str]:
        return set(map(field_name, self.set_aside))

    @cached_property
    def renames(self) -> dict[str, str]:
        """From the file's name for a field to ours."""
        found: dict[str, str] = {}
        for mapping in self.columns:
            ours, _, theirs = map(field_name, mapping.partition("="))
            ours = "id" if ours == "dialogue_id" else ours
            if theirs in self.aside:
                raise BadInput(("columns",), f"“{mapping}” maps a column that is set aside.")
            if theirs in found or ours in found.values():
                raise BadInput(("columns",), f"“{mapping}” repeats a name of another mapping.")
            found[theirs] = ours
        return found

    def maps(self, name: str) -> bool:
        return name in self.renames.values()

    def reading(self, own_fields: Collection[str] = ()) -> "ReadOptions":
        """Checks the column mappings, and returns these options alone. `own_fields` can be mapped too."""
        for mapping, (theirs, ours) in zip(self.columns, self.renames.items(), strict=True):
            if not (theirs and (FIELD.fullmatch(ours) or ours in own_fields)):
                problem = f"“{mapping}” is not a column mapping. Write ours first, as in context=Event."
                raise BadInput(("columns",), problem)
        return ReadOptions.read(self.model_dump(include=set(ReadOptions.model_fields)))


class ReadOptions(TableOptions):
    heading = TableOptions.heading

    format: str = option("", "where the file's own signs don't tell", choices=FORMATS, placeholder="NAME")
    base_turn: BaseTurnRule = option("", BASE_TURN_HELP, placeholder=BASE_TURN_PLACEHOLDER)
    skip_invalid: bool = option(False, "store the good records, and list the rest", label="Skip bad records")
    turn_separator: Annotated[str, StringConstraints(strip_whitespace=False)] = option(
        "", "what stands between turns, such as __eou__", max_length=100
    )
    one_dialogue: bool = option(False, "a file's rows or lines are turns", label="Each file is one dialogue")
    stage: int | None = option(None, "of a table of finished work", choices=dict(StageNumber.choices))
    time_zone: Annotated[str, checked(known_time_zone)] = option(
        "", "of times that name none, such as Europe/Berlin"
    )

    def differs_from(self, other: "ReadOptions") -> bool:
        """Compares options, whatever the order and spelling of their column mappings."""
        ours, theirs = (
            each.model_dump() | {"columns": each.renames, "set_aside": each.aside} for each in (self, other)
        )
        return ours != theirs

    def following(self, remedy: Remedy) -> "ReadOptions":
        """Returns these options with the remedy's added. Its mapping of a field replaces an earlier one."""
        given, added = self.model_dump(), ReadOptions.read(remedy.options)
        mapped = zip(self.columns, self.renames.values(), strict=True)
        given["columns"] = [mapping for mapping, ours in mapped if ours not in added.renames.values()]
        for name in remedy.options:
            value = getattr(added, name)
            given[name] = (*given[name], *value) if isinstance(value, tuple) else value
        return ReadOptions.read(given)

    def name_of(self, heading: str) -> str:
        """Returns our name for a column. A mapped column takes its field's name from any that had it."""
        name = field_name(heading)
        is_taken = name in self.aside or ("id" if name == "dialogue_id" else name) in self.renames.values()
        return self.renames.get(name, f"unused_{name}" if is_taken else name)


def mapping_remedy(when: str, /, **columns: str) -> Remedy:
    return Remedy(when, columns=columns)
