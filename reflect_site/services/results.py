"""The results of a study's rounds and systems, gathered for the command, the admin and the report."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from collection.models import Study
from evaluation.generation.measures import measures, measures_table
from evaluation.grounding.acts import broke_down
from evaluation.grounding.findings import Findings, round_findings
from evaluation.grounding.forecasting import forecasters_table
from evaluation.grounding.labellers import fullest_labeller
from evaluation.grounding.score import benchmark, scored_systems, verdicts
from evaluation.models import ORIGINAL, Round
from evaluation.ratings import presentation
from evaluation.ratings.charts import bar_chart
from evaluation.ratings.figures import disagreements
from evaluation.ratings.labels import RoundLabels
from evaluation.ratings.presentation import Table
from evaluation.ratings.qualification import qualification_of, terms_of
from evaluation.ratings.results import Result, result_of
from quality.reports.html import report_html


class RoundView:
    """Each part is worked out when it is first read."""

    def __init__(self, rated: Round) -> None:
        self.round, self.labels = rated, RoundLabels(rated)

    @cached_property
    def result(self) -> Result:
        return result_of(self.round, self.labels)

    @cached_property
    def findings(self) -> Findings:
        return round_findings(self.labels)

    @property
    def data(self) -> dict[str, Any]:
        return asdict(self.result) | self.findings.data

    @property
    def notes(self) -> list[str]:
        return presentation.notes(self.result) + (
            self.findings.notes or presentation.unchecked_notes(self.result)
        )

    @property
    def tables(self) -> list[Table]:
        return [table for table in self.findings.tables if table.rows] + presentation.tables(self.result)

    @cached_property
    def charts(self) -> dict[str, SafeString]:
        mark = " (simulated)" * self.round.study.simulated
        own = {
            name: bar_chart(title + mark, bars, is_share=name != "ratios")
            for name, (title, bars) in self.findings.charts.items()
            if 0 < len(bars) <= presentation.MOST_BARS
        }
        return own or presentation.charts(self.round.study, self.result)

    @property
    def lists(self) -> dict[str, str]:
        """The further lists of items that this round has to read."""
        names = {"cascade": "Dialogues that broke down", "rifts": "Wrong answers"}
        return {key: label for key, label in names.items() if key in self.findings.data}

    def items_to_read(self, show: str, model: str) -> tuple[str, list[int]]:
        """A heading, and the items' keys."""
        if show == "disagreements" and model in self.labels.models:
            return f"Where the model {model} differs from the people", list(
                {each[0] for each in disagreements(self.labels, model)}
            )
        if show == "cascade" and show in self.lists:
            broken = broke_down(
                self.labels, self.labels.by_labeller()[fullest_labeller(self.labels, ORIGINAL)]
            )
            return self.lists[show], [pk for pk, item in self.labels.items.items() if item.dialogue in broken]
        if show == "rifts" and show in self.lists:
            labels, classes = (
                self.labels.by_labeller()[self.findings.data[show]["labeller"]["name"]],
                benchmark(self.round.study),
            )
            judged = (verdicts(self.labels, labels, system, classes) for system in scored_systems(self.round))
            return self.lists[show], [
                each.item for own in judged for each in own.values() if each.item and each.is_right is False
            ]
        return "Dialogues with their labels", list(self.labels.items)


class QualificationView(RoundView):
    """Such a round is about its candidates, and says nothing about its items."""

    @cached_property
    def findings(self) -> Findings:
        found = qualification_of(self.round)
        table = presentation.candidates_table(found["candidates"])
        return Findings({"qualification": found}, [table], notes=[terms_of(self.round)])

    @property
    def notes(self) -> list[str]:
        return self.findings.notes

    @property
    def tables(self) -> list[Table]:
        return [table for table in self.findings.tables if table.rows]

    @cached_property
    def charts(self) -> dict[str, SafeString]:
        return {}


def view_of(rated: Round) -> RoundView:
    return QualificationView(rated) if rated.pass_mark else RoundView(rated)


def round_views(study: Study) -> list[RoundView]:
    return [view_of(rated) for rated in study.rounds.all()]


def shown_rounds(study: Study) -> list[dict[str, object]]:
    return [
        {name: getattr(view, name) for name in ("result", "notes", "tables", "charts")}
        for view in round_views(study)
    ]


def study_tables(study: Study) -> list[Table]:
    return [table for table in [forecasters_table(study), measures_table(study)] if table.rows]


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
