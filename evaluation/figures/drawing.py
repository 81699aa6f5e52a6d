"""Draws a bar chart with intervals, as SVG for a page or as PDF for a paper's column.

Each bar has its name and its value beside its base. So no reader needs the colours, and no number stands
at a whisker's end.
"""

import io
import re
import threading
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from django.utils.html import escape
from django.utils.safestring import SafeString

from collection.lib.questions import MOST_BUTTONS
from collection.lib.spreadsheets import NOT_IN_XML
from evaluation.figures.intervals import Interval
from evaluation.figures.records import Figure

# These are evenly spaced in lightness, so they stay apart in grey and under colour blindness.
COLOURS = ["#1b4f8f", "#d2622a", "#74bfc8", "#fbeea6"]
INK, GRID = "#111111", "#dddddd"
FONT = "DejaVu Sans"  # matplotlib brings it along.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "reflect", "pdf.fonttype": 42, "font.family": "sans-serif"}
POINTS_IN_AN_INCH = 72
COLUMN_CM = 7.7  # An ACL paper's.
# Lengths are in ems, so that a page's chart and a paper's differ only in size.
EMS_WIDE, WIDEST_NAME, LINE, AXIS_HEIGHT, MARGIN = 29, 11, 1.25, 3.3, 0.3
# At 11.5 points a page's chart is 445 pixels wide, and can still be read once it shrinks to a phone.
SVG_FONT_POINTS, PDF_FONT_POINTS = 11.5, COLUMN_CM / 2.54 * POINTS_IN_AN_INCH / EMS_WIDE
LONGEST_NAME = 140
# matplotlib's settings belong to the whole process.
DRAWING = threading.Lock()


class Bar(NamedTuple):
    series: str
    group: str
    value: float
    interval: Interval | None = None
    figure: Figure | None = None  # The figure that it shows, unless it is a baseline or a count.


class Chart(NamedTuple):
    title: str
    bars: list[Bar]
    is_share: bool
    axis: str = ""
    reference: float | None = None  # A dashed line marks this value, which means "no difference".
    topic: str = ""  # The title without who labelled.
    span: tuple[int, int] | None = None  # Its bars are means on a scale with these ends, as its axis is.


class Row(NamedTuple):
    """A bar with its name or, without a bar, a group's heading."""

    lines: list[str]
    bar: Bar | None = None

    @property
    def height(self) -> float:
        return LINE * len(self.lines) + (0.15 if self.bar else 0.45)


@cache
def letter_widths() -> dict[str, float]:
    """The width in ems of each character that the font has."""
    from fontTools.ttLib import TTFont
    from matplotlib.font_manager import findfont

    with TTFont(findfont(FONT)) as font:
        em, metrics = font["head"].unitsPerEm, font["hmtx"]
        return {chr(code): metrics[name][0] / em for code, name in font.getBestCmap().items()}


def ems(text: str) -> float:
    return sum(letter_widths().get(each, 1.1) for each in text)


def wrapped(text: str, width: float) -> list[str]:
    """Breaks a name after spaces and punctuation, and anywhere in a word that is wider than a line."""
    if len(text) > LONGEST_NAME:  # Names that begin alike often differ at their ends.
        text = f"{text[: LONGEST_NAME // 2]}…{text[-LONGEST_NAME // 2 :]}"
    lines = [""]
    for word in re.split(r"(?<=[ _/\]-])", text):
        for piece in [word] if ems(word.rstrip()) <= width else word:
            if ems((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return [each.strip() for each in lines]


def rows_of(chart: Chart, spell: Callable[[str], str]) -> Iterator[Row]:
    """With one series the groups name the bars, and the series heads them."""
    has_one_series = len({bar.series for bar in chart.bars}) == 1
    by_heading: dict[str, list[Row]] = {}
    for bar in chart.bars:
        group = bar.group.replace("_", " ")
        heading, name = (bar.series, group) if has_one_series else (group, bar.series)
        by_heading.setdefault(heading, []).append(Row(wrapped(spell(name), WIDEST_NAME), bar))
    for heading, rows in by_heading.items():
        # Bold letters are up to a fifth wider.
        yield from [Row(wrapped(spell(heading), EMS_WIDE / 1.25))] * bool(heading)
        yield from rows


def value_text(chart: Chart, bar: Bar) -> str:
    if chart.is_share:
        return f"{100 * bar.value:.1f}"
    return f"{bar.value:,}" if isinstance(bar.value, int) and not bar.figure else f"{bar.value:.2f}"


def canvas_of(chart: Chart, rows: list[Row], points: float, *, simulated: bool) -> Any:
    from matplotlib.figure import Figure as Canvas

    values_end = max(ems(line) for row in rows if row.bar for line in row.lines) + MARGIN + 0.7
    values_end += max(ems(value_text(chart, bar)) for bar in chart.bars)
    left, height = values_end + 0.5, sum(row.height for row in rows) + MARGIN
    whole = height + AXIS_HEIGHT
    inches = points / POINTS_IN_AN_INCH
    canvas = Canvas((EMS_WIDE * inches, whole * inches), facecolor="white")
    axes = canvas.add_axes(
        (left / EMS_WIDE, AXIS_HEIGHT / whole, 1 - (left + 1.6) / EMS_WIDE, height / whole)
    )
    axes.set_ylim(height, 0)
    series = list(dict.fromkeys(bar.series for bar in chart.bars))
    # A colour that came round again would suggest that two series are one.
    colours = dict(zip(series, COLOURS, strict=False)) if 1 < len(series) <= len(COLOURS) else {}

    def write(text: str, x: float, y: float, **style: Any) -> None:
        canvas.text(x / EMS_WIDE, 1 - y / whole, text, va="baseline", size=points, color=INK, **style)

    top, middles = 0.0, []
    for row in rows:
        first_baseline = top + row.height - LINE * (len(row.lines) - 1) - 0.35
        for number, line in enumerate(row.lines):
            write(line, MARGIN, first_baseline + LINE * number, weight="normal" if row.bar else "bold")
        if row.bar:
            middles.append(top + row.height / 2)
            write(value_text(chart, row.bar), values_end, middles[-1] + 0.35, ha="right")
        top += row.height
    bars = [row.bar for row in rows if row.bar]
    fills = [colours.get(bar.series, COLOURS[2]) for bar in bars]
    axes.barh(middles, [bar.value for bar in bars], 1.05, color=fills, edgecolor=INK, linewidth=points / 25)
    draw_whiskers(
        axes, [(y, bar.interval) for y, bar in zip(middles, bars, strict=True) if bar.interval], points
    )
    draw_axis(axes, chart, points)
    name = f"{chart.axis or 'Share'} (%)" if chart.is_share else chart.axis
    label = ", ".join(filter(None, [name, "simulated" * simulated]))
    write(label, (left + EMS_WIDE - 1.6) / 2, whole - 0.5, ha="center")
    return canvas


def draw_whiskers(axes: Any, whiskers: list[tuple[float, Interval]], points: float) -> None:
    """A white edge keeps a whisker visible on the darkest bar."""
    from matplotlib.collections import LineCollection

    lines = [[(low, y), (high, y)] for y, (low, high) in whiskers]
    lines += [[(end, y - 0.25), (end, y + 0.25)] for y, interval in whiskers for end in interval]
    for colour, width in [("white", points / 4.5), (INK, points / 10)]:
        axes.add_collection(LineCollection(lines, colors=colour, linewidths=width, zorder=3, clip_on=False))


def draw_axis(axes: Any, chart: Chart, points: float) -> None:
    from matplotlib.ticker import MaxNLocator

    highest = max(chart.reference or 0, *(max([bar.value, *(bar.interval or ())]) for bar in chart.bars)) or 1
    ticks: Sequence[float]
    if chart.span:
        low, high = chart.span
        ticks = range(low, high + 1)
        if len(ticks) > MOST_BUTTONS:
            ticks = [
                each for each in MaxNLocator(4, integer=True).tick_values(low, high) if low <= each <= high
            ]
    elif chart.is_share and highest > 0.5:
        ticks = [0, 0.25, 0.5, 0.75, 1]
    else:
        ticks = MaxNLocator(5 if highest < 1000 else 2, steps=[1, 2, 5, 10]).tick_values(0, highest)
    axes.set_xticks(ticks, [f"{each * (100 if chart.is_share else 1):,.10g}" for each in ticks])
    axes.set_xlim(chart.span or (0, ticks[-1]))
    axes.set_yticks([])
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(labelsize=points * 0.95, length=points / 4, pad=points / 4, colors=INK)
    axes.set_axisbelow(True)
    axes.grid(axis="x", color=GRID, linewidth=points / 15)
    if chart.reference is not None:
        axes.axvline(chart.reference, color=INK, linewidth=points / 12, linestyle="--")


def drawn(chart: Chart, kind: str, spell: Callable[[str], str], points: float, *, simulated: bool) -> bytes:
    from matplotlib import rc_context, rcParamsDefault

    # The defaults replace a researcher's own matplotlibrc, which could ask for TeX or another font.
    style = {key: rcParamsDefault[key] for key in rcParamsDefault if key != "backend"} | STYLE
    unstamped = ["Date", "Creator", "Format", "Type"] if kind == "svg" else ["CreationDate"]
    with DRAWING, rc_context(style | {"text.parse_math": False}), warnings.catch_warnings(action="ignore"):
        canvas = canvas_of(chart, list(rows_of(chart, spell)), points, simulated=simulated)
        canvas.savefig(file := io.BytesIO(), format=kind, metadata=dict.fromkeys(unstamped))
    return file.getvalue()


def on_one_line(text: str) -> str:
    return " ".join(NOT_IN_XML.sub("", text).split())


def with_codes(text: str) -> str:
    """Gives a character's code where the font lacks it, or where older matplotlibs would set it backwards."""
    return "".join(
        each
        if each in letter_widths() and unicodedata.bidirectional(each) not in {"R", "AL"}
        else f"[U+{ord(each):04X}]"
        for each in on_one_line(text)
    )


def as_pdf(chart: Chart, *, simulated: bool) -> bytes:
    return drawn(chart, "pdf", with_codes, PDF_FONT_POINTS, simulated=simulated)


def as_svg(chart: Chart, *, simulated: bool) -> SafeString:
    """The text stays text, which the browser sets in its own fonts. The title is there for screen readers."""
    document = drawn(chart, "svg", on_one_line, SVG_FONT_POINTS, simulated=simulated).decode()
    # A style element would reach the whole page that the chart stands in.
    attributes, _, body = re.sub(r"(?s)<style.*?</style>", "", document.partition("<svg ")[2]).partition(">")
    title = escape(on_one_line(chart.title) + " (simulated)" * simulated)
    opening = f'<svg role="img" aria-label="{title}" style="max-width: 100%; height: auto" {attributes}>'
    return SafeString(f"{opening}<title>{title}</title>{body}")
