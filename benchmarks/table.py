"""The benchmark's one table."""

from collections.abc import Iterable
from typing import NamedTuple


class Row(NamedTuple):
    measure: str
    result: str
    target: str = ""
    met: bool | None = None


def markdown(rows: Iterable[Row]) -> str:
    verdicts = {True: "yes", False: "NO", None: ""}
    lines = [["Measure", "Result", "Target", "Met"], *([*row[:3], verdicts[row.met]] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
