"""Small helpers for text that people typed or will read."""

import re

# PostgreSQL refuses NUL, and half of a surrogate pair has no UTF-8 form.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def count_of(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def first_few(items: list[str], most: int = 20) -> list[str]:
    return items if len(items) <= most else [*items[:most], f"… and {len(items) - most:,} more"]
