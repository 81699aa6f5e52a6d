"""Which charts a round has, and which of them gives its answer."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from evaluation.figures.charts import Chart, chart_of
from evaluation.figures.presentation import group, quantity, quantity_in, rivals
from evaluation.figures.readers import is_place
from evaluation.figures.records import Figure, Measure, Subject
from evaluation.figures.results import Result
from evaluation.figures.shares import ALL
from evaluation.models import Criterion, Round

NAMES = {"system": "criteria", "speaker": "speakers", "condition": "conditions", "dimension": "dimensions"}
# A grounding study's charts come first, since its question is narrower than its rubric.
ANSWERS = ["rifts", "gap", "acts", "wins", "criteria", "criteria-means"]


class Panel(NamedTuple):
    """A chart's share of a round's figures: those that can stand on one axis."""

    ending: str  # Of the chart's name.
    topic: str
    span: tuple[int, int] | None = None
    axis: str = ""


SHARES = Panel("", "Shares")


def system_and_part(rated: Round, subject: Subject) -> tuple[str, str]:
    """Splits the group of a figure by speaker or dimension. A system's name has no colon."""
    if len(rated.systems) == 1:
        return rated.systems[0], subject.group
    system, _, part = subject.group.partition(": ")
    return system, part


def criteria_chart(rated: Round, title: str, figures: Sequence[Figure]) -> Chart:
    return chart_of(title, figures, group, lambda each: quantity_in(rated, each))


def dimensions_chart(rated: Round, title: str, figures: Sequence[Figure]) -> Chart:
    """Sets the systems side by side in each dimension. Where passing all is a figure, it alone is drawn."""
    figures = [each for each in figures if each.subject.criterion == ALL] or figures
    quantities = list(dict.fromkeys(quantity_in(rated, each.subject) for each in figures))
    positions = {each.dimension: each.position for each in rated.study.questions.all()}

    def system(subject: Subject) -> str:
        return system_and_part(rated, subject)[0]

    def dimension(subject: Subject) -> str:
        return system_and_part(rated, subject)[1]

    def heading(subject: Subject) -> str:
        return f"{quantity_in(rated, subject)}: " * (len(quantities) > 1) + dimension(subject)

    def place(figure: Figure) -> tuple[int, int]:
        subject = figure.subject
        return quantities.index(quantity_in(rated, subject)), positions.get(dimension(subject), 0)

    in_order = sorted(figures, key=place)
    if len(systems := {system(each.subject) for each in figures}) == 1:
        title = f"{title}, for {systems.pop()}"
        return chart_of(title, in_order, dimension, lambda each: quantity_in(rated, each))
    return chart_of(title + f" ({quantities[0]})" * (len(quantities) == 1), in_order, system, heading)


def panels_of(rated: Round) -> dict[str, Panel]:
    """The chart for each criterion's means. Short scales that start at 1 share one, as do equal scales."""
    scales = [each for each in rated.asked if each.type == Criterion.Type.SCALE]
    usual = [each for each in scales if each.span[0] == 1 and not each.is_long_scale]
    by_span: dict[tuple[int, int], Panel] = {}
    panels = {}
    for each in [*usual, *scales]:
        span = max(other.span for other in usual) if each in usual else each.span
        ending = "-means" + f"-{each.key}" * bool(by_span)
        panels[each.key] = by_span.setdefault(span, Panel(ending, "Means", span))
    return panels | {
        each.key: Panel(f"-places-{each.key}", "Mean places", each.span, "Mean place (1 is first)")
        for each in rated.asked
        if each.type == Criterion.Type.RANKING
    }


def in_order_of_place(figures: list[Figure]) -> list[Figure]:
    """Puts the option first that has the best place for any group."""
    best = dict.fromkeys(
        each.subject.option for each in sorted(figures, key=lambda f: (not f.is_headline, f.value or 0))
    )
    return [each for option in best for each in figures if each.subject.option == option]


def round_charts(result: Result) -> dict[str, Chart]:
    """The round's charts by name. A grounding study's own, in its `Findings`, replace them."""
    rated, charts = result.round, {}
    wanted: dict[tuple[str, Panel], list[Figure]] = defaultdict(list)
    panels = panels_of(rated)
    for each in result.shown(Measure.SHARE, Measure.MEAN):
        subject = each.subject
        wanted[subject.by, panels[subject.criterion] if subject.measure == Measure.MEAN else SHARES].append(
            each
        )
    for (by, panel), figures in wanted.items():
        if is_place(figures[0].subject):
            figures = in_order_of_place(figures)
        chart = (dimensions_chart if by == "dimension" else criteria_chart)(
            rated, f"{panel.topic} by {by}", figures
        )
        charts[NAMES[by] + panel.ending] = chart._replace(span=panel.span, axis=panel.axis or chart.axis)
    wins = result.figures.of(Measure.WIN_RATE)
    return charts | {"wins": chart_of("Win rates, with a tie as half a win", wins, rivals, quantity)}


def main_chart(charts: Mapping[str, Chart]) -> str:
    """Names the chart that answers the round's question, or returns "" while none has a bar."""
    return next((name for name in [*ANSWERS, *charts] if name in charts and charts[name].bars), "")
