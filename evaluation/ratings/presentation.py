"""A round's results as tables and charts, for the terminal, the admin and the report."""

from typing import NamedTuple

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from collection.models import Study
from evaluation.ratings.results import ALL, ByCriterion, Difference, Result, result_of
from quality.reports.html import report_html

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
PLOT_HEIGHT, BAR_WIDTH, GROUP_GAP, MARGIN, LEGEND_ROW = 200, 44, 36, 48, 20


class Table(NamedTuple):
    caption: str
    head: list[str]
    rows: list[list[str]]


def percent(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.0%}"


def coefficient(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.2f}"


def points(each: Difference) -> str:
    if each.difference is None:
        return "undefined"
    interval = (
        f"{100 * each.interval[0]:+.0f} to {100 * each.interval[1]:+.0f}" if each.interval else "no interval"
    )
    return f"{100 * each.difference:+.0f} ({interval})"


def tables(result: Result) -> list[Table]:
    criteria = list(result.fleiss_kappa)
    keys = [*criteria, ALL]
    differences: dict[str, list[str]] = {}
    for each in result.differences:
        differences.setdefault(f"{each.system} minus {each.minus}", []).append(points(each))
    agreement = {"Fleiss' kappa": result.fleiss_kappa, "Krippendorff's alpha": result.krippendorff_alpha}
    found = [
        Table(
            "Share with a majority of yes",
            ["System", *keys, "Decided", "Source"],
            [
                [name, *map(percent, shares.values()), str(result.decided[name][ALL]), result.origins[name]]
                for name, shares in result.systems.items()
            ],
        ),
        Table(
            "Differences in points, with 95% intervals",
            ["Systems", *keys],
            [[name, *row] for name, row in differences.items()],
        ),
        Table(
            "By inference dimension",
            ["System and dimension", *keys],
            [
                [f"{name}: {dimension}", *map(percent, shares.values())]
                for name, own in result.by_dimension.items()
                for dimension, shares in own.items()
            ],
        ),
        coefficient_table("Agreement between raters", "Measure", criteria, agreement),
        coefficient_table("Cohen's kappa against the original reply", "System", criteria, result.cohen_kappa),
    ]
    return [table for table in found if table.rows]


def coefficient_table(caption: str, first: str, criteria: list[str], rows: dict[str, ByCriterion]) -> Table:
    return Table(
        caption, [first, *criteria], [[name, *map(coefficient, row.values())] for name, row in rows.items()]
    )


def charts(study: Study, result: Result) -> dict[str, SafeString]:
    """SVG documents by name."""
    mark = " (simulated votes)" if study.simulated else ""
    colours = dict(zip(result.systems, COLOURS, strict=False))
    found = {
        "criteria": bar_chart(
            f"Round {result.round}, {result.rubric}: share passing{mark}", result.systems, colours
        )
    }
    if result.by_dimension:
        series = {
            name: {each: row[ALL] for each, row in own.items()} for name, own in result.by_dimension.items()
        }
        found["dimensions"] = bar_chart(f"Share passing all criteria, by dimension{mark}", series, colours)
    return found


def bar_chart(title: str, series: dict[str, ByCriterion], colours: dict[str, str]) -> SafeString:
    groups = list(dict.fromkeys(group for values in series.values() for group in values))
    group_width = max(len(series) * BAR_WIDTH + GROUP_GAP, 130)
    top = 52 + LEGEND_ROW * len(series)
    floor, inset = top + PLOT_HEIGHT, (group_width - len(series) * BAR_WIDTH) // 2
    bars = [
        {
            "x": MARGIN + place * group_width + inset + index * BAR_WIDTH,
            "y": floor - round(PLOT_HEIGHT * (value or 0)),
            "height": round(PLOT_HEIGHT * (value or 0)),
            "colour": colours[name],
            "text": "n/a" if value is None else percent(value),
        }
        for index, (name, values) in enumerate(series.items())
        for place, value in enumerate(values.get(group) for group in groups)
    ]
    context = {
        "title": title,
        "width": max(MARGIN + len(groups) * group_width + 12, 480),
        "floor": floor,
        "bars": bars,
        "legend": [(name, colours[name], 34 + LEGEND_ROW * index) for index, name in enumerate(series)],
        "groups": [
            (group.replace("_", " "), MARGIN + place * group_width + group_width // 2)
            for place, group in enumerate(groups)
        ],
        "ticks": [(tick, floor - PLOT_HEIGHT * tick // 100) for tick in range(0, 101, 25)],
    }
    return render_to_string("evaluation/chart.svg", context)


def shown_rounds(study: Study) -> list[dict[str, object]]:
    results = map(result_of, study.rounds.all())
    return [{"result": each, "tables": tables(each), "charts": charts(study, each)} for each in results]


def full_report(study: Study) -> str:
    sections = [render_to_string("evaluation/round.html", each) for each in shown_rounds(study)]
    return report_html(study, sections)
