"""A round's results as tables and charts, for the terminal, the admin and the report."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.utils.safestring import SafeString

from collection.lib.text import count_of
from collection.models import Study
from evaluation.models import NO, YES
from evaluation.ratings.charts import Bar, bar_chart
from evaluation.ratings.figures import MEAN, Figure
from evaluation.ratings.intervals import Interval
from evaluation.ratings.labels import PEOPLE
from evaluation.ratings.results import ALL, ByCriterion, Difference, Result

MOST_BARS = 80


class Table(NamedTuple):
    caption: str
    head: list[str]
    rows: list[list[str]]


def percent(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.0%}"


def coefficient(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.2f}"


def with_interval(value: float | None, interval: Interval | None, style: str = ".0%") -> str:
    if value is None:
        return "undefined"
    # An interval without width only shows that the data didn't vary.
    if not interval or math.isclose(*interval, abs_tol=1e-12):
        return f"{value:{style}} (no interval)"
    return f"{value:{style}} ({interval[0]:{style}} to {interval[1]:{style}})"


def points(each: Difference) -> str:
    scaled = each.interval and (100 * each.interval[0], 100 * each.interval[1])
    return with_interval(None if each.difference is None else 100 * each.difference, scaled, "+.0f")


def labelled_by(labeller: str) -> str:
    return "by people" if labeller == PEOPLE else f"model-labelled by {labeller}"


def measure(figure: Figure) -> str:
    return figure.criterion if figure.option == YES else f"{figure.criterion}: {figure.option}"


def tables(result: Result) -> list[Table]:
    differences: dict[str, list[str]] = defaultdict(list)
    compared = [
        each for each in result.differences if each.contexts and (result.shows_all or each.criterion != ALL)
    ]
    keys = list(dict.fromkeys(each.criterion for each in compared))
    for each in result.differences:
        if each.criterion in keys:
            differences[f"{each.system} minus {each.minus}"].append(points(each))
    agreement = {"Fleiss' kappa": result.fleiss_kappa, "Krippendorff's alpha": result.krippendorff_alpha}
    by_people = PEOPLE in result.labellers
    found = [
        *figure_tables(result),
        Table(
            "Win rates, with a tie as half a win",
            ["Systems", "Criterion", "Win rate (95% interval)", "Wins", "Ties", "Losses", "Labels"],
            [
                [
                    f"{each.system} against {each.against}",
                    each.criterion,
                    with_interval(each.rate, each.interval),
                    *map(str, (each.wins, each.ties, each.losses)),
                    labelled_by(each.labeller),
                ]
                for each in result.win_rates
            ],
        ),
        Table(
            "Differences in points, with 95% intervals, by people",
            ["Systems", *keys],
            [[name, *row] for name, row in differences.items()],
        ),
        coefficient_table("Agreement between people", "Measure", agreement if by_people else {}),
        coefficient_table(
            "Cohen's kappa against the original reply", "System", result.cohen_kappa if by_people else {}
        ),
        *model_tables(result),
        Table("Systems", ["System", "Source"], [list(each) for each in result.origins.items()]),
    ]
    return [table for table in found if table.rows]


def cell_of(figure: Figure) -> str:
    style = ".2f" if figure.option == MEAN else ".0%"
    return f"{with_interval(figure.value, figure.interval, style)} of {figure.items:,}"


def figure_tables(result: Result) -> Iterator[Table]:
    groups: dict[tuple[str, str], list[Figure]] = defaultdict(list)
    for figure in result.figures:
        groups[figure.labeller, figure.by].append(figure)
    for (labeller, by), figures in groups.items():
        cells = {
            (
                measure(each),
                each.group,
            ): (cell_of(each))
            for each in figures
        }
        measures, names = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
        rows = [[name, *(cells.get((name, group), "") for group in names)] for name in measures]
        yield Table(
            f"For each {by}, with 95% intervals and counts, {labelled_by(labeller)}",
            ["Criterion", *names],
            rows,
        )


def model_tables(result: Result) -> Iterator[Table]:
    for name, by_criterion in result.models.items():
        checked = {key: each for key, each in by_criterion.items() if each["items"]}
        yield Table(
            f"The model {name} against the people's majority",
            ["Criterion", "Macro-F1", "Cohen's kappa", "Items"],
            [
                [key, coefficient(each["macro_f1"]), coefficient(each["cohen_kappa"]), f"{each['items']:,}"]
                for key, each in checked.items()
            ],
        )
        for key, each in checked.items():
            yield Table(
                f"{key}: people's labels in rows, and the model {name}'s in columns",
                ["People", *each["confusion"], "F1"],
                [
                    [label, *map(str, row.values()), coefficient(each["f1"][label])]
                    for label, row in each["confusion"].items()
                ],
            )
        yield Table(
            f"Shares of all items: the model {name}'s, corrected by people's labels of a sample",
            ["Criterion", "Corrected (95% interval)", "Model alone", "People alone", "Checked"],
            [
                [
                    f"{prefix}{key}: {option}",
                    with_interval(each["estimate"], each["interval"]),
                    percent(each["model_share"]),
                    with_interval(each["people_share"], each["people_interval"]),
                    f"{each['checked']:,} of {each['items']:,}",
                ]
                for prefix, corrected in (
                    {f"{system}, ": own for system, own in result.corrected_by_system.items()}
                    or {"": result.corrected}
                ).items()
                for key, by_option in corrected.get(name, {}).items()
                for option, each in by_option.items()
                if option != NO or list(by_option) != [YES, NO]
            ],
        )


def coefficient_table(caption: str, first: str, rows: dict[str, ByCriterion]) -> Table:
    criteria = list(next(iter(rows.values()), []))
    return Table(
        caption, [first, *criteria], [[name, *map(coefficient, row.values())] for name, row in rows.items()]
    )


def candidates_table(candidates: list[dict[str, Any]]) -> Table:
    rows = [
        [each["worker"], f"{math.floor(each['score'])}%", "yes" if each["passed"] else "no"]
        for each in candidates
    ]
    return Table(
        "Candidates. An answer that isn't given yet counts as wrong", ["Worker", "Right", "Passed"], rows
    )


def notes(result: Result) -> list[str]:
    done = f" {result.contexts_finished} of {result.contexts} tasks have all {result.raters} of their raters."
    found = [f"It has {count_of(result.items, 'item')}.{done * bool(result.contexts)}", *result.notes]
    if result.contexts_left_out:
        found.append(
            "Contexts left out, because an item was dropped, excluded or erased after the round opened: "
            f"{result.contexts_left_out}."
        )
    return found


def unchecked_notes(result: Result) -> list[str]:
    with_labels = {each.labeller for each in result.figures} | {each.labeller for each in result.win_rates}
    unchecked = [
        name
        for name, own in result.models.items()
        if name in with_labels and not any(each["items"] for each in own.values())
    ]
    return [
        f"{name} is unchecked. To check it, have people label a random sample of round {result.round}."
        for name in unchecked
    ]


def charts(study: Study, result: Result) -> dict[str, SafeString]:
    """SVG documents by name."""
    title = f"Round {result.round}, {result.rubric}{' (simulated)' if study.simulated else ''}"
    wanted: dict[str, list[Bar]] = defaultdict(list)
    for each in result.figures:
        series = each.group if each.labeller == PEOPLE else f"{each.group}, {labelled_by(each.labeller)}"
        name = {"system": "criteria", "speaker": "speakers", "dimension": "dimensions"}[each.by]
        wanted[f"{name}-means" if each.option == MEAN else name].append(
            Bar(series, measure(each), each.value, each.interval)
        )
    for rate in result.win_rates:
        series = f"{rate.system} against {rate.against}, {labelled_by(rate.labeller)}"
        wanted["wins"].append(Bar(series, rate.criterion, rate.rate, rate.interval))
    return {
        name: bar_chart(
            f"{title}: {name.replace('-', ', ')}, with 95% intervals",
            bars,
            is_share=not name.endswith("-means"),
        )
        for name, bars in wanted.items()
        if len(bars) <= MOST_BARS
    }


def as_text(shown: list[Table]) -> str:
    lines = []
    for table in shown:
        widths = [max(map(len, column)) for column in zip(table.head, *table.rows, strict=True)]
        lines += [
            "",
            table.caption,
            *(f"  {'  '.join(map(str.ljust, row, widths)).rstrip()}" for row in [table.head, *table.rows]),
        ]
    return "\n".join(lines)
