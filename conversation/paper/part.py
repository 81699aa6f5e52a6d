"""The conversations' part of the paper kit."""

from collections.abc import Iterator

from collection.models import Study
from conversation.figures.common_ground import ALL_TURNS
from conversation.figures.results import Layout, TalkResults, baseline_of
from conversation.paper.methods import appendix, sentences
from conversation.progress import endings_by_condition
from evaluation.figures.charts import chart_of
from evaluation.figures.records import Measure
from evaluation.paper.kit import Part
from evaluation.paper.plates import Plate, remarks
from evaluation.paper.sheets import FigureSheet, PlainSheet, Sheet


def sheets(study: Study, layouts: list[Layout]) -> Iterator[Sheet]:
    yield PlainSheet(
        "endings",
        "How conversations ended, by partner.",
        ["Partner", "Finished", "Broke off", "Why"],
        [
            [each.condition, each.finished, each.broke_off, each.reasons]
            for each in endings_by_condition(study)
        ],
    )
    for name, caption, corner, figures, row, column in layouts:
        yield FigureSheet(name, f"{caption}.", corner, figures, row, column)


def plates(layouts: list[Layout]) -> Iterator[Plate]:
    for layout in layouts:
        figures, series = layout.figures, layout.column
        if series is baseline_of:
            shown = [
                x for x in figures if x.subject.measure == Measure.SIMILARITY and x.subject.split != ALL_TURNS
            ]
        else:  # Means and shares have no axis in common.
            shown = [
                x for x in figures if x.subject.measure == figures[0].subject.measure != Measure.DIFFERENCE
            ]
        if shown:
            yield Plate(
                layout.name, f"{layout.caption}. {remarks(shown)}", chart_of("", shown, series, layout.row)
            )


def kit_parts(study: Study) -> Iterator[Part]:
    if study.has_talks and study.talks.exists():
        layouts = list((results := TalkResults(study)).layouts())
        yield Part(
            "Conversations",
            list(sheets(study, layouts)),
            list(plates(layouts)),
            list(sentences(results)),
            list(appendix(study)),
        )
