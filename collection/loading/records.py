"""The dialogue record, and the rules for each of its fields."""

import hashlib
import json
import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from collection.lib.errors import Remedy
from collection.lib.text import UNSTORABLE, comparable, storable
from collection.loading.json_files import JsonObject
from collection.loading.options import FIELD, ReadOptions
from collection.models import Dialogue
from collection.models.dialogues import RESPONDER, same_name

Fields = dict[str, Any]
MAX_TURNS = 2_000
MAX_TEXT_LENGTH = 50_000
MAX_METADATA_LENGTH = 2_000_000
MAX_SPEAKER_LENGTH = 100
MAX_ID_LENGTH = 200
STORED_FIELDS = ["context", "speaker", "turns", "speakers", "metadata", "base_turn", "score"]

# A list of numbers as people type it, or as JSON, Python, R or PostgreSQL writes it.
IN_BRACKETS = re.compile(r"(?:c?\(|\[|\{)(.*)[)\]}]", re.DOTALL)
BETWEEN_NUMBERS = re.compile(r"(?:[\s,;|&+、،\"']|\band\b)+")


class BadRecord(Exception):
    """A fault of one record. The rest of its file can still be read."""

    def __init__(self, problem: str, *remedies: Remedy) -> None:
        super().__init__(problem)
        self.remedies = remedies


class Cut(NamedTuple):
    """A further base turn of a dialogue, and what the file says of that turn alone."""

    turn: int
    id: str = ""
    score: float | None = None
    metadata: Fields | None = None


@dataclass(frozen=True)
class DialogueRecord:
    place: str
    id: str
    context: str
    speaker: str
    turns: list[str]
    base_turn: int | None
    score: float | None
    identity: str = ""  # Tells apart dialogues whose text is the same.
    speakers: list[str] = field(default_factory=list)  # Empty where the speaker and Friend alternate.
    metadata: Fields = field(default_factory=dict)
    cuts: tuple[Cut, ...] = ()
    cut_of: str = ""  # The records that share it are cuts of one dialogue, which has that id.
    fingerprint: str = field(init=False)

    def __post_init__(self) -> None:
        """Hashes the text. Two people who take turns are known by the first alone, as in stored studies."""
        speakers = [] if takes_turns(self.speaker, self.speakers) else self.speakers
        content = [self.context, self.speaker, self.turns, *filter(None, [self.identity, speakers])]
        vars(self)["fingerprint"] = hashlib.sha256(json.dumps(content).encode()).hexdigest()

    @property
    def base_turns(self) -> list[int]:
        return [self.base_turn, *(each.turn for each in self.cuts)] if self.base_turn else []

    def as_dialogue(self, **more: Any) -> Dialogue:
        return Dialogue(**{name: getattr(self, name) for name in STORED_FIELDS} | more)


def takes_turns(speaker: str, speakers: list[str]) -> bool:
    first, second = set(speakers[::2]), set(speakers[1::2])
    return len(first) <= 1 >= len(second) and not first & second and all(same_name(speaker, n) for n in first)


def dialogue_record(place: str, fields: Fields) -> DialogueRecord:
    """Checks a dialogue's fields, whatever file and layout they came from."""
    turns = parse_turns(fields.get("turns"))
    speakers = parse_speakers(fields.get("speakers"), len(turns))
    given = number_as_text(fields.get("speaker")) or next(iter(speakers), None)
    speaker = parse_text("speaker", given, limit=MAX_SPEAKER_LENGTH)
    if not speakers and speaker.casefold() == RESPONDER.casefold():
        raise BadRecord(f"`speaker` can't be {RESPONDER}, which is the other person's name")
    if speakers == [(speaker, RESPONDER)[index % 2] for index in range(len(turns))]:
        speakers = []
    listed = listed_base_turns(fields.get("base_turn"), len(turns))
    base_turns = [checked_base_turn(number, len(turns), speakers) for number in listed]
    return DialogueRecord(
        place=place,
        id=parse_id(fields.get("id")),
        context=parse_text("context", fields.get("context"), required=False),
        speaker=speaker,
        turns=turns,
        base_turn=next(iter(base_turns), None),
        score=parse_number("score", fields.get("score")) if len(base_turns) == 1 else None,
        speakers=speakers,
        metadata=parse_metadata(fields.get("metadata")),
        cuts=tuple(map(Cut, base_turns[1:])),
        cut_of=parse_text("cut_of", number_as_text(fields.get("cut_of")), required=False),
    )


def check_turn_count(count: int, name: str = "turns") -> None:
    if count > MAX_TURNS:
        raise BadRecord(f"`{name}` has {count:,} turns; the limit is {MAX_TURNS:,}")


def check_field_count(count: int) -> None:
    """Refuses turns that have so many different fields that a list for each would fill the memory."""
    if count > MAX_METADATA_LENGTH:
        raise BadRecord(f"its turns have {count:,} other values; the limit is {MAX_METADATA_LENGTH:,}")


def place_with_id(place: str, record_id: str) -> str:
    return f"{place} (id {record_id[:MAX_ID_LENGTH]})" if record_id else place


def named_pairs(value: object, options: ReadOptions) -> Iterator[tuple[str, str, Any]]:
    """Yields each field's name for us, its name in the file, and its value."""
    if not isinstance(value, JsonObject | dict):
        raise BadRecord("a dialogue must be an object with its `turns`")
    seen = set[str]()
    for key, item in value.items() if isinstance(value, dict) else value:
        name = options.name_of(key)
        if name in seen and FIELD.fullmatch(name):
            raise BadRecord(f"`{name}` is given twice")
        if name in seen:
            name, key = f"{name} {len(seen) + 1}", key and f"{key} (field {len(seen) + 1})"
        seen.add(name)
        # pandas and Python write a missing value as NaN.
        yield name, key, None if isinstance(item, float) and math.isnan(item) else item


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


def number_as_text(value: object) -> object:
    return str(int(value)) if type(value) is int or (type(value) is float and value.is_integer()) else value


def parse_id(value: object) -> str:
    return parse_text("id", number_as_text(value), required=False, limit=MAX_ID_LENGTH)


def parse_speakers(value: object, turn_count: int) -> list[str]:
    """Checks the turns' names. A name that is spelled in several ways keeps its first spelling."""
    if value is None:
        return []
    if not isinstance(value, list) or len(value) != turn_count:
        raise BadRecord(f"`speakers` must be a list with one name for each of the {turn_count:,} turns")
    spellings: dict[str, str] = {}
    names = [
        parse_text(f"speaker, turn {number}", number_as_text(each), limit=MAX_SPEAKER_LENGTH)
        for number, each in enumerate(value, start=1)
    ]
    known = {name: spellings.setdefault(comparable(name) or name, name) for name in dict.fromkeys(names)}
    return [known[name] for name in names]


def parse_metadata(value: object) -> Fields:
    if not value:
        return {}
    metadata: Fields = plain(value)
    if (length := len(json.dumps(metadata, ensure_ascii=False))) > MAX_METADATA_LENGTH:
        raise BadRecord(f"its other fields have {length:,} characters; the limit is {MAX_METADATA_LENGTH:,}")
    return metadata


def plain(value: object) -> Any:
    """Returns the value as JSON holds it, and as both databases can store it."""
    if isinstance(value, JsonObject | dict):
        return {storable(str(key)): plain(item) for key, item in dict(value).items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else storable(str(value))


def parse_turns(value: object, name: str = "turns") -> list[str]:
    if not isinstance(value, list) or not value:
        raise BadRecord(f"`{name}` is missing" if value is None else f"`{name}` must be a list of texts")
    check_turn_count(len(value), name)
    return [parse_text(f"{name}, turn {number}", turn) for number, turn in enumerate(value, start=1)]


def parse_number(name: str, value: object) -> float | None:
    if value is None or (isinstance(value, str) and value.strip().upper() in {"", "NA", "N/A", "NAN"}):
        return None
    if isinstance(value, int | float | str) and not isinstance(value, bool):
        with suppress(ValueError, OverflowError):
            if math.isfinite(number := float(value)):
                return number
    raise BadRecord(f"`{name}` must be a number")


def listed_base_turns(value: object, turn_count: int) -> list[float]:
    """Reads a number, a list of them, or a cell that lists them. Returns each once, the lowest first."""
    listed = value if isinstance(value, list) else numbers_in(value, turn_count)
    try:
        numbers = {number for each in listed if (number := parse_number("base_turn", each)) is not None}
    except BadRecord:
        raise BadRecord(
            f"`base_turn` must be a number, or numbers such as 1, 3, 5, and is “{storable(str(value)[:40])}”"
        ) from None
    return sorted(numbers)


def numbers_in(cell: object, turn_count: int) -> list[object]:
    if not isinstance(cell, str):
        return [cell]
    text = unicodedata.normalize("NFKC", cell).strip().casefold()
    text = found[1] if (found := IN_BRACKETS.fullmatch(text)) else text
    if re.fullmatch(r"\d+,0+", text):  # This is a decimal comma, since no turn has the number 0.
        return [text.partition(",")[0]]
    if re.fullmatch(r"\d[, ']\d{3}", text) and int(joined := text[0] + text[2:]) <= turn_count:
        raise BadRecord(
            f"`base_turn` is “{text}”, which may be one turn or two; write {joined} or {text[0]}; {text[2:]}"
        )
    return list(BETWEEN_NUMBERS.split(text))


def checked_base_turn(number: float, turn_count: int, speakers: list[str]) -> int:
    if not number.is_integer():  # A spreadsheet with decimal commas takes 1,3 for a fraction.
        raise BadRecord(f"`base_turn` is {number:g}, but turns have whole numbers; write several as 1; 3")
    if not 1 <= number <= turn_count:
        raise BadRecord(f"`base_turn` is {number:g}, but the turns count from 1 to {turn_count}")
    if len(set(speakers[int(number) - 1 : int(number) + 1])) == 1 and number < turn_count:
        raise BadRecord(
            f"`base_turn` is {number:g}, but {speakers[int(number)]} goes on, so nobody replies to it"
        )
    if not speakers and number % 2 == 0:
        raise BadRecord(f"`base_turn` is {number:g}, a turn of {RESPONDER}'s; the speaker's are 1, 3, 5, …")
    return int(number)
