"""Bar charts with intervals, as SVG."""

import io
import re
import threading
import warnings
from collections.abc import Iterable
from textwrap import fill
from typing import Any, NamedTuple, cast

from django.utils.html import escape
from django.utils.safestring import SafeString
from django.utils.text import Truncator

from collection.lib.spreadsheets import NOT_IN_XML
from evaluation.figures.intervals import Interval
from evaluation.figures.records import Figure, Measure
from evaluation.figures.tables import Namer, labelled_by

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = [
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#f0e442",
    "#000",
    "#999",
    "#5d3a9b",
]
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "reflect", "text.parse_math": False, "font.size": 10}
# Any wider, and the text would be too small once the chart shrinks to a phone.
WIDTH_INCHES = 4.6
MOST_BARS = 80
CHARACTERS_IN_A_TITLE_LINE, CHARACTERS_IN_A_LABEL_LINE = 50, 20
# matplotlib's settings belong to the whole process.
DRAWING = threading.Lock()


class Bar(NamedTuple):
    series: str
    group: str
    value: float
    interval: Interval | None = None


class Chart(NamedTuple):
    title: str
    bars: list[Bar]
    is_share: bool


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
        bars.append(Bar(name, group(each.subject), each.value or 0, each.interval))
    is_share = not any(each.subject.measure in {Measure.MEAN, Measure.RATIO} for each in shown)
    return Chart(", ".join([title, *filter(remarks.get, remarks)]), bars, is_share)


def drawn_charts(charts: dict[str, Chart], *, simulated: bool) -> dict[str, SafeString]:
    """SVG documents by name, for the charts that have something to show and room for it."""
    return {
        name: bar_chart(each.title + " (simulated)" * simulated, each.bars, is_share=each.is_share)
        for name, each in charts.items()
        if 0 < len(each.bars) <= MOST_BARS
    }


def bar_chart(title: str, bars: list[Bar], *, is_share: bool) -> SafeString:
    from matplotlib import rc_context
    from matplotlib.figure import Figure as Canvas
    from matplotlib.ticker import PercentFormatter

    groups, series = (list(dict.fromkeys(getattr(bar, name) for bar in bars)) for name in ("group", "series"))
    labels = [fill(short(each.replace("_", " ")), CHARACTERS_IN_A_LABEL_LINE) for each in groups]
    group_inches = 0.12 + 0.2 * max([len(series), *(len(each.splitlines()) for each in labels)])
    with DRAWING, rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # The browser has the fonts.
        heading = fill(title, CHARACTERS_IN_A_TITLE_LINE)
        inches = 0.8 + 0.18 * len(heading.splitlines()) + 0.2 * len(series) + len(groups) * group_inches
        figure = Canvas((WIDTH_INCHES, inches), layout="constrained")
        axes, height, shapes = figure.subplots(), 0.8 / len(series), {}
        for bar in bars:
            number = series.index(bar.series)
            middle = groups.index(bar.group) - 0.4 + height * (number + 0.5)
            colour = COLOURS[number % len(COLOURS)]
            shapes[bar.series] = axes.barh(middle, bar.value, height * 0.9, color=colour)
            if bar.interval:
                axes.plot(bar.interval, [middle, middle], color="#1c2330", linewidth=1)
            text = f"{bar.value:.0%}" if is_share else f"{bar.value:.2f}"
            end = max(bar.value, bar.interval[1] if bar.interval else 0)
            axes.annotate(text, (end, middle), (4, 0), textcoords="offset points", va="center")
        axes.set_yticks(range(len(groups)), labels)
        axes.set_ylim(len(groups) - 0.5, -0.5)
        axes.spines[["top", "right"]].set_visible(False)
        if is_share:
            axes.set_xlim(0, 1.15)
            axes.set_xticks([0, 0.25, 0.5, 0.75, 1])
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        figure.suptitle(heading, x=0.01, ha="left", fontweight="bold", fontsize=10)
        names = [f" {short(name)}" for name in shapes]
        figure.legend(cast(Any, shapes.values()), names, loc="outside lower left", frameon=False)
        drawn = io.StringIO()
        figure.savefig(drawn, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    opening = f'<svg role="img" aria-label="{escape(title)}" style="max-width: 100%; height: auto" '
    # A style element would reach the whole page that the chart stands in.
    return SafeString(opening + re.sub(r"(?s)<style.*?</style>", "", drawn.getvalue().partition("<svg ")[2]))


def short(text: str) -> str:
    return Truncator(NOT_IN_XML.sub("", text)).chars(60)
