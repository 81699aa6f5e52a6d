"""The dialogue record, and the rules for each of its fields."""

import hashlib
import json
import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from collection.lib.text import UNSTORABLE
from collection.loading.json_files import JsonObject
from collection.loading.options import FIELD, ReadOptions
from collection.models.dialogues import RESPONDER

Fields = dict[str, Any]
MAX_TURNS = 200
MAX_TEXT_LENGTH = 5_000
MAX_SPEAKER_LENGTH = 100
MAX_ID_LENGTH = 200


class BadRecord(Exception):
    pass


@dataclass(frozen=True, slots=True)
class DialogueRecord:
    place: str
    id: str
    context: str
    speaker: str
    turns: list[str]
    base_turn: int | None
    score: float | None
    identity: str = ""  # Tells apart dialogues whose text is the same.

    @property
    def fingerprint(self) -> str:
        content = [self.context, self.speaker, self.turns, *filter(None, [self.identity])]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def dialogue_record(place: str, fields: Fields) -> DialogueRecord:
    turns = parse_turns(fields.get("turns"))
    base_turn = parse_base_turn(fields.get("base_turn"), len(turns))
    context = parse_text("context", fields.get("context"), required=False)
    if not context and base_turn is None:
        raise BadRecord("`context` is missing or blank; without it, give a `base_turn`")
    return DialogueRecord(
        place=place,
        id=parse_id(fields.get("id")),
        context=context,
        speaker=parse_speaker(fields.get("speaker")),
        turns=turns,
        base_turn=base_turn,
        score=parse_number("score", fields.get("score")) if base_turn else None,
    )


def place_with_id(place: str, record_id: str) -> str:
    return f"{place} (id {record_id[:MAX_ID_LENGTH]})" if record_id else place


def named_fields(value: object, options: ReadOptions) -> Fields:
    if not isinstance(value, JsonObject):
        raise BadRecord("a dialogue must be an object with `speaker`, `turns` and `context`")
    fields: Fields = {}
    for key, item in value:
        name = options.name_of(key)
        if name in fields and FIELD.fullmatch(name):
            raise BadRecord(f"`{name}` is given twice")
        # pandas and Python write a missing value as NaN.
        fields[name] = None if isinstance(item, float) and math.isnan(item) else item
    return fields


def parse_text(name: str, value: object, *, required: bool = True, limit: int = MAX_TEXT_LENGTH) -> str:
    if value is not None and not isinstance(value, str):
        raise BadRecord(f"`{name}` must be text")
    text = (value or "").strip()
    if required and not text:
        raise BadRecord(f"`{name}` is missing or blank")
    if len(text) > limit:
        raise BadRecord(f"`{name}` has {len(text):,} characters; the limit is {limit:,}")
    if found := UNSTORABLE.search(text):
        raise BadRecord(f"`{name}` holds U+{ord(found[0]):04X}, which is not a character of text")
    return text


def parse_id(value: object) -> str:
    if type(value) is int or (type(value) is float and value.is_integer()):
        value = str(int(value))
    return parse_text("id", value, required=False, limit=MAX_ID_LENGTH)


def parse_speaker(value: object) -> str:
    speaker = parse_text("speaker", value, limit=MAX_SPEAKER_LENGTH)
    if speaker.casefold() == RESPONDER.casefold():
        raise BadRecord(f"`speaker` can't be {RESPONDER}, which is the other person's name")
    return speaker


def parse_turns(value: object, name: str = "turns") -> list[str]:
    if not isinstance(value, list) or not value:
        raise BadRecord(f"`{name}` is missing" if value is None else f"`{name}` must be a list of texts")
    if len(value) > MAX_TURNS:
        raise BadRecord(f"`{name}` has {len(value):,} turns; the limit is {MAX_TURNS}")
    return [parse_text(f"{name}, turn {number}", turn) for number, turn in enumerate(value, start=1)]


def parse_number(name: str, value: object) -> float | None:
    if value is None or (isinstance(value, str) and value.strip().upper() in {"", "NA", "N/A", "NAN"}):
        return None
    if isinstance(value, int | float | str) and not isinstance(value, bool):
        with suppress(ValueError, OverflowError):
            if math.isfinite(number := float(value)):
                return number
    raise BadRecord(f"`{name}` must be a number")


def parse_base_turn(value: object, turn_count: int) -> int | None:
    number = parse_number("base_turn", value)
    if number is None:
        return None
    if not (number.is_integer() and 1 <= number <= turn_count):
        raise BadRecord(f"`base_turn` is {number:g}, but the turns count from 1 to {turn_count}")
    if number % 2 == 0:
        raise BadRecord(f"`base_turn` is {number:g}, a turn of {RESPONDER}'s; the speaker's are 1, 3, 5, …")
    return int(number)
