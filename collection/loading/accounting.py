"""Checks the dialogues against their source, so that no text is lost or mistaken unannounced."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property

from collection.lib.errors import ReflectError, Remedy
from collection.loading import candidates
from collection.loading.chat_templates import is_templated, templated_messages
from collection.loading.json_files import JsonObject
from collection.loading.layouts import MISSING
from collection.loading.limits import BYTES_PER_VALUE, check_unpacked
from collection.loading.options import ReadOptions, field_name
from collection.loading.reading import Reading
from collection.loading.records import DialogueRecord
from collection.loading.speaker_labels import label_of, lines_of
from collection.loading.stamped_lines import is_stamp, shape_of
from collection.models.dialogues import RESPONDER

WORD = re.compile(r"[^\W\d_]+")
START_AND_END = re.compile(r"\d\.\d+[ -]+\d+\.\d")
# These say what a part of a message is, and hold none of its content.
KINDS = {"type", "content_type"}


def values_in(value: object, path: str = "") -> Iterator[tuple[str, object]]:
    """Yields each text, number and blank, with the names that lead to it."""
    waiting = [(path, value)]
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, JsonObject | dict):
            pairs = value.items() if isinstance(value, dict) else value
            named = [(f"{path}.{key}"[:200], item) for key, item in pairs if not (path and key in KINDS)]
            waiting += reversed(named)
        elif isinstance(value, list | tuple):
            waiting += [(path, item) for item in reversed(value)]
        else:
            yield path[1:], value


def words_in(text: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFC", text).casefold())


class Stored:
    """The texts of one dialogue."""

    def __init__(self, dialogue: DialogueRecord, options: ReadOptions) -> None:
        values = [dialogue.id, dialogue.context, dialogue.speaker, *dialogue.turns, *dialogue.speakers]
        values += [dialogue.cut_of] * bool(dialogue.cut_of)
        values += [str(each or "") for _, each in values_in(dialogue.metadata)]
        self.size = sum(len(each) or BYTES_PER_VALUE for each in values)
        self.texts, self.separator = {*values, *MISSING, RESPONDER}, options.turn_separator
        self.is_chat = options.format == "chat"

    @cached_property
    def words(self) -> set[str]:
        return set(words_in("\n".join(self.texts)))

    def holds(self, text: str) -> bool:
        """Whether the text is stored as it is, or else word for word as turns."""
        if text in self.texts or self.has_words_of(text):
            return True
        if is_templated(text):
            return all(self.has_words_of(each["content"]) for each in templated_messages(text))
        lines = lines_of(text.replace(self.separator, "\n") if self.separator else text)
        if self.is_chat or shape_of(lines):  # Its reader says what it leaves out.
            return True
        return all(self.has_words_of(found[2] if (found := label_of(line)) else line) for line in lines)

    def has_words_of(self, text: str) -> bool:
        found = words_in(text)
        return not found or self.words.issuperset(found)


def account_for(source: object, dialogue: DialogueRecord, reading: Reading) -> None:
    """Reports each text of the source that became neither a turn, the context nor metadata."""
    stored = Stored(dialogue, reading.options)
    reading.size += stored.size
    check_unpacked(reading.size)
    for path, value in values_in(source):
        is_role = isinstance(value, str) and value.casefold() in {"system", "developer"}
        if isinstance(value, str) and not (is_role or stored.holds(value) or lists_turns(value, dialogue)):
            reading.remarks.left_out(f"text in {path or 'a column without a name'}")


def lists_turns(text: str, dialogue: DialogueRecord) -> bool:
    """Whether the text is the dialogue's base turns, as in "1 and 3" or R's "c(1, 3)"."""
    return bool(dialogue.cuts) and set(words_in(text)) <= {"and", "c"}


def check_turns(looked_at: list[DialogueRecord], reading: Reading) -> None:
    """Refuses a mapping that makes turns of numbers or time stamps, or speakers of time stamps."""
    names = [name for each in looked_at for name in each.speakers or [each.speaker]]
    if names and all(map(candidates.is_time, names)):
        columns = other_columns(looked_at, reading)
        likely = candidates.speaker_columns(columns) or candidates.repeating_columns(columns)
        raise ReflectError("its speakers would be time stamps", *candidates.speaker_remedies(likely))
    if names and all(map(START_AND_END.search, names)) and reading.options.format != "plain":
        raise ReflectError(
            f"its speakers' names would hold times, as in “{names[0]}”; take those out of its lines",
            Remedy("If they are part of the names", format="plain"),
        )
    turns = [turn for each in looked_at if not each.speakers for turn in each.turns]
    is_odd = candidates.is_figure if reading.options.turn_separator else is_stamp
    if (
        3 * (odd := sum(is_odd(turn[:200]) for turn in turns)) >= len(turns)
        and odd > 1
        and reading.options.format != "plain"
    ):
        remedies = candidates.text_remedies(other_columns(looked_at, reading), ["text"])
        raise ReflectError("many of its turns would be numbers or time stamps", *remedies)
    if looked_at and all(candidates.is_figure(turn) for each in looked_at for turn in each.turns):
        columns = other_columns(looked_at, reading)
        if any(candidates.wordiness(values)[0] for values in columns.values()):
            fields = ["text"] if any(each.turns[1:] for each in looked_at) else ["turns", "text", "prompt"]
            remedies = candidates.text_remedies(columns, fields)
            raise ReflectError("its turns would be numbers or time stamps", *remedies)


def other_columns(dialogues: Iterable[DialogueRecord], reading: Reading) -> candidates.Columns:
    columns: dict[str, list[object]] = {}
    for dialogue in dialogues:
        for name, value in dialogue.metadata.items():
            if name in reading.fields and field_name(name) not in reading.options.aside:
                is_by_turn = isinstance(value, list) and len(value) == len(dialogue.turns)
                columns.setdefault(name, []).extend(value if is_by_turn else [value])
    return columns
