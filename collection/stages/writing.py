"""The counts that a page reports on how each box was filled. No key and no clipboard text is among them."""

import json
from collections.abc import Collection

# The first four are characters. `left` is how often the page was left while the box was in use.
COUNTS = ("typed", "pasted", "dropped", "scripted", "corrections", "seconds", "left")
LONGEST_REPORT = 10_000
LARGEST_COUNT = 10**7


def writing_counts(report: str, boxes: Collection[str]) -> dict[str, dict[str, int]]:
    """Only our script writes the report, so what is odd in it is dropped without troubling the worker."""
    try:
        given = json.loads(report[:LONGEST_REPORT])
    except (ValueError, RecursionError):
        return {}
    return {
        box: {name: n for name in COUNTS if type(n := counts.get(name)) is int and 0 < n < LARGEST_COUNT}
        for box in boxes
        if isinstance(given, dict) and isinstance(counts := given.get(box), dict)
    }
