"""What a researcher can say about a file, beyond what it says itself."""

import codecs
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

from collection.lib.errors import ReflectError

FIELD = re.compile(
    "id|context|speaker|turns|base_turn|score|text|turn|messages|dialogue|response|dimension"
    r"|(turn|answer|inference|plausible|reaction|response)_\d+"
)
MTURK_HEADINGS = {"workerid", "assignmentid", "assignmentstatus", "accepttime", "submittime"}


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

    def name_of(self, heading: str) -> str:
        """A mapped column takes its field's name from any column that had it."""
        name = field_name(heading)
        is_taken = ("id" if name == "dialogue_id" else name) in self.columns.values()
        return self.columns.get(name, f"unused_{name}" if is_taken else name)


def read_options(encoding: str, mappings: Iterable[str], stage: int | None) -> ReadOptions:
    try:
        codecs.encode("", encoding).decode(encoding)
    except (LookupError, ValueError, TypeError, AttributeError):
        raise ReflectError(f"“{encoding}” is not an encoding. Try cp1252, latin-1 or utf-16.") from None
    columns: dict[str, str] = {}
    for mapping in filter(None, map(str.strip, mappings)):
        ours, _, theirs = map(field_name, mapping.partition("="))
        if not (theirs and FIELD.fullmatch(ours)):
            raise ReflectError(f"“{mapping}” is not a column mapping. Write ours first, as in context=Event.")
        if theirs in columns or ours in columns.values():
            raise ReflectError(f"“{mapping}” repeats a name of another mapping.")
        columns[theirs] = ours
    return ReadOptions(encoding, columns, stage)
