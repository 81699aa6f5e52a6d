"""Figures as text and tables, for the terminal, the admin and the report."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from evaluation.figures.intervals import Interval
from evaluation.figures.readers import is_mean
from evaluation.figures.records import Figure, Measure, Source, Subject
from evaluation.ratings.labels import PEOPLE

Namer = Callable[[Subject], str]
BY_SCRIPTS = {None: "by simulated raters", "'s": "by simulated raters'"}
STYLES = {
    **dict.fromkeys([Measure.FLEISS_KAPPA, Measure.ALPHA, Measure.COHEN_KAPPA, Measure.MACRO_F1], ".2f"),
    Measure.ALPHA_WITH_PEOPLE: ".2f",
    Measure.MEAN: ".2f",
    Measure.RATIO: ".2f",
    Measure.GAP: "+.0%",
    Measure.AUROC: ".3f",
    Measure.SIMILARITY: ".3f",
    Measure.SIMILARITY_GAIN: "+z.3f",
}


class Table(NamedTuple):
    caption: str
    head: list[str]
    rows: list[list[str]]

    @property
    def headed_rows(self) -> list[list[tuple[str, str]]]:
        """Each cell with its column's heading."""
        return [list(zip(self.head, row, strict=True)) for row in self.rows]


def coefficient(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.2f}"


def with_interval(value: float | None, interval: Interval | None, style: str = ".0%") -> str:
    if value is None:
        return "undefined"
    # An interval without width only shows that the data didn't vary.
    if not interval or math.isclose(*interval, abs_tol=1e-12):
        return f"{value:{style}} (no interval)"
    return f"{value:{style}} ({interval[0]:{style}} to {interval[1]:{style}})"


def value_of(figure: Figure) -> str:
    """A difference between shares is in points, and one between means in those of their scale."""
    value, interval, subject = figure.value, figure.interval, figure.subject
    if subject.measure != Measure.DIFFERENCE or value is None:
        return with_interval(value, interval, STYLES.get(subject.measure, ".0%"))
    if is_mean(subject):
        return with_interval(value, interval, "+.2f")
    return with_interval(100 * value, interval and (100 * interval[0], 100 * interval[1]), "+.0f")


def cell_of(figure: Figure) -> str:
    counts = figure.counts
    remarks = {
        f"{counts.checked:,} checked": counts.checked,
        f"{counts.undecided:,} undecided": counts.undecided,
        "incomplete": counts.missing,
        "not a random sample": not counts.random,
    }
    return ", ".join([f"{value_of(figure)} of {counts.items:,}", *filter(remarks.get, remarks)])


def labelled_by(source: Source) -> str:
    if source.corrected:
        return f"model-labelled by {source.name} and corrected by people's labels of a random sample"
    return "by people" if source.name == PEOPLE else f"model-labelled by {source.name}"


def credited(caption: str, *, simulated: bool) -> str:
    """Rewords what `labelled_by` put in a caption, where the study's raters are no people."""
    return re.sub(r"\bby people('s)?", lambda found: BY_SCRIPTS[found[1]], caption) if simulated else caption


def by_source(figures: Iterable[Figure]) -> dict[Source, list[Figure]]:
    """Sources with headlines come first. Corrected figures precede people's, and those a model's own."""
    found = defaultdict(list)
    for figure in figures:
        found[figure.source].append(figure)

    def rank(source: Source) -> tuple[bool, ...]:
        return (
            not any(each.is_headline for each in found[source]),
            not source.corrected,
            source.name != PEOPLE,
        )

    return {each: found[each] for each in sorted(found, key=rank)}


def grids(caption: str, corner: str, figures: Iterable[Figure], row: Namer, column: Namer) -> Iterator[Table]:
    """A table for each source, so that no two labellers' figures stand side by side."""
    for source, own in by_source(figures).items():
        yield grid(f"{caption}, {labelled_by(source)}", corner, own, row, column)


def grid(caption: str, corner: str, figures: Iterable[Figure], row: Namer, column: Namer) -> Table:
    cells = {(row(each.subject), column(each.subject)): cell_of(each) for each in figures}
    rows, columns = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
    body = [[name, *(cells.get((name, each), "") for each in columns)] for name in rows]
    return Table(caption, [corner, *columns], body)


def as_text(shown: Iterable[Table]) -> str:
    lines = []
    for table in shown:
        widths = [max(map(len, column)) for column in zip(table.head, *table.rows, strict=True)]
        lines += [
            "",
            table.caption,
            *(f"  {'  '.join(map(str.ljust, row, widths)).rstrip()}" for row in [table.head, *table.rows]),
        ]
    return "\n".join(lines)
