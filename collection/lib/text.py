"""Small helpers for text that people typed or will read."""

import hashlib
import json
import re
import unicodedata

# PostgreSQL refuses NUL, and half of a surrogate pair has no UTF-8 form.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def count_of(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def first_few(items: list[str], most: int = 20) -> list[str]:
    return items if len(items) <= most else [*items[:most], f"… and {len(items) - most:,} more"]


class Spaces(dict[int, int]):
    """A table for `str.translate` that turns all but letters, marks and digits into spaces."""

    def __missing__(self, code: int) -> int:
        return code if unicodedata.category(chr(code))[0] in "LMN" else ord(" ")


# The commonest characters are looked up once.
SPACES = Spaces({code: Spaces()[code] for code in range(256)})


# Thai, Lao, Burmese, Khmer, kana and Han are written without spaces between words.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]")
CHARACTERS_PER_UNSPACED_WORD = 1.6


def words(text: str) -> list[str]:
    """The text without case, punctuation or spacing.

    In a script without spaces, each character stands alone.
    """
    plain = unicodedata.normalize("NFKC", text).casefold().translate(SPACES)
    return (plain if plain.isascii() else UNSPACED.sub(r" \g<0> ", plain)).split()


def word_count(text: str) -> float:
    unspaced = len(UNSPACED.findall(text))
    return len(words(text)) - unspaced + unspaced / CHARACTERS_PER_UNSPACED_WORD


def comparable(text: str) -> str:
    return "".join(words(text))


def storable(text: str) -> str:
    """For messages that may quote a bad file."""
    return UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def listed(text: str, separators: str = ",\n") -> list[str]:
    """The items of a list that someone typed."""
    return [item for part in re.split(f"[{separators}]", text) if (item := part.strip())]


def direction_of(text: str) -> str:
    """The direction of most of its opening words. A browser would go by the first letter alone."""
    if text.isascii():
        return "ltr"
    kinds = [unicodedata.bidirectional(word[0]) for word in words(text[:400])]
    right_to_left = kinds.count("R") + kinds.count("AL")
    return "rtl" if right_to_left and right_to_left >= kinds.count("L") else "ltr"


def short_hash(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
