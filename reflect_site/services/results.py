"""The results of a study's rounds and systems, gathered for the command, the admin and the report."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from collection.models import Study
from evaluation.generation.measures import measures, measures_table
from evaluation.models import Round
from evaluation.ratings import presentation
from evaluation.ratings.figures import disagreements
from evaluation.ratings.labels import RoundLabels
from evaluation.ratings.presentation import Table
from evaluation.ratings.results import Result, result_of
from quality.reports.html import report_html


class RoundView:
    """Each part is worked out when it is first read."""

    def __init__(self, rated: Round) -> None:
        self.round, self.labels = rated, RoundLabels(rated)

    @cached_property
    def result(self) -> Result:
        return result_of(self.round, self.labels)

    @property
    def data(self) -> dict[str, Any]:
        return asdict(self.result)

    @property
    def notes(self) -> list[str]:
        return presentation.notes(self.result)

    @property
    def tables(self) -> list[Table]:
        return presentation.tables(self.result)

    @cached_property
    def charts(self) -> dict[str, SafeString]:
        return presentation.charts(self.round.study, self.result)

    @property
    def lists(self) -> dict[str, str]:
        """The further lists of items that this round has to read."""
        return {}

    def items_to_read(self, show: str, model: str) -> tuple[str, list[int]]:
        """A heading, and the items' keys."""
        if show == "disagreements" and model in self.labels.models:
            return f"Where the model {model} differs from the people", list(
                {each[0] for each in disagreements(self.labels, model)}
            )
        return "Dialogues with their labels", list(self.labels.items)


def round_views(study: Study) -> list[RoundView]:
    return [RoundView(rated) for rated in study.rounds.all()]


def shown_rounds(study: Study) -> list[dict[str, object]]:
    return [
        {name: getattr(view, name) for name in ("result", "notes", "tables", "charts")}
        for view in round_views(study)
    ]


def study_tables(study: Study) -> list[Table]:
    return [table for table in [measures_table(study)] if table.rows]


def ratings_data(study: Study) -> dict[str, Any]:
    return {
        "rounds": [view.data for view in round_views(study)],
        "measures": {name: asdict(each) for name, each in measures(study).items()},
        "simulated": study.simulated,
    }


def full_report(study: Study) -> str:
    sections = [render_to_string("evaluation/round.html", each) for each in shown_rounds(study)]
    return report_html(
        study, [*sections, render_to_string("evaluation/tables.html", {"tables": study_tables(study)})]
    )
