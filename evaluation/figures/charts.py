"""A chart as data: its bars, and the title that says who labelled them."""

from collections.abc import Iterable
from typing import NamedTuple

from django.utils.safestring import SafeString

from evaluation.figures.drawing import Bar, Chart, as_svg
from evaluation.figures.records import Figure, Measure
from evaluation.figures.tables import Namer, labelled_by

__all__ = ["Bar", "Chart", "chart_of", "drawn_charts"]

MOST_BARS = 80


class Axis(NamedTuple):
    name: str
    is_share: bool = True
    reference: float | None = None


AXES = {
    Measure.MEAN: Axis("Mean", is_share=False),
    Measure.RATIO: Axis("Ratio", is_share=False, reference=1),
    Measure.WIN_RATE: Axis("Win rate", reference=0.5),
    Measure.ACCURACY: Axis("Accuracy"),
    Measure.SIMILARITY: Axis("Similarity", is_share=False),
}


def chart_of(title: str, figures: Iterable[Figure], series: Namer, group: Namer) -> Chart:
    """Charts the headline figures. The title says who labelled or, where that differs, each series does."""
    shown = [each for each in figures if each.is_headline and each.value is not None]
    sources = {each.source for each in shown}
    remarks = {
        **{labelled_by(each): len(sources) == 1 for each in sources},
        "with 95% intervals": True,
        "incomplete": not all(each.is_complete for each in shown),
        "not a random sample": not all(each.counts.random for each in shown),
    }
    bars = []
    for each in shown:
        name = series(each.subject) + f" ({each.source.labeller})" * (len(sources) > 1)
        bars.append(Bar(name, group(each.subject), each.value or 0, each.interval, each))
    axis = next((AXES[each.subject.measure] for each in shown if each.subject.measure in AXES), Axis("Share"))
    full_title = ", ".join([title, *filter(remarks.get, remarks)])
    return Chart(full_title, bars, axis.is_share, axis.name, axis.reference, topic=title)


def drawn_charts(charts: dict[str, Chart], *, simulated: bool) -> dict[str, SafeString]:
    """SVG documents by name, for the charts that have something to show and room for it."""
    return {
        name: as_svg(each, simulated=simulated)
        for name, each in charts.items()
        if 0 < len(each.bars) <= MOST_BARS
    }
