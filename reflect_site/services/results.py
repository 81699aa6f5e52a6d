"""The results of a study's rounds and systems, gathered for the command, the admin and the report."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from collection.models import Study
from evaluation.figures import presentation
from evaluation.figures.agreement import disagreements
from evaluation.figures.charts import drawn_charts
from evaluation.figures.labellers import trust_notes
from evaluation.figures.records import Measure
from evaluation.figures.results import Result
from evaluation.figures.tables import Table
from evaluation.generation.measures import measures, measures_table
from evaluation.grounding.acts import broke_down
from evaluation.grounding.findings import Findings, round_findings
from evaluation.grounding.finishing import unfinished_runs
from evaluation.grounding.forecast_scores import forecasters_table
from evaluation.grounding.score import benchmark, scored_systems, scorer_for
from evaluation.models import Round
from evaluation.ratings.labels import read_labels
from evaluation.ratings.qualification import qualification_of, terms_of
from quality.reports.html import report_html


class RoundView:
    """A round's results as they are shown. Each part is worked out when it is first read."""

    def __init__(self, rated: Round) -> None:
        self.round, self.labels = rated, read_labels(rated)
        self.result = Result(self.labels)

    @cached_property
    def findings(self) -> Findings:
        return round_findings(self.result)

    @property
    def data(self) -> dict[str, Any]:
        figures = [each.data for each in [*self.findings.figures, *self.result.figures]]
        return self.result.data | self.findings.data | {"notes": self.notes, "all_figures": figures}

    @property
    def notes(self) -> list[str]:
        return [*self.findings.notes, *presentation.notes(self.result), *trust_notes(self.result)]

    @property
    def tables(self) -> list[Table]:
        """The round's tables. A grounding study's own replace the general ones, which count other turns."""
        return [
            *(self.findings.tables or presentation.item_tables(self.result)),
            *presentation.labeller_tables(self.result),
        ]

    @cached_property
    def charts(self) -> dict[str, SafeString]:
        charts = self.findings.charts or presentation.charts(self.result)
        return drawn_charts(charts, simulated=self.round.study.simulated)

    @property
    def models_to_compare(self) -> list[str]:
        return list(self.labels.models) if any(self.labels.votes.values()) else []

    @property
    def runs_to_finish(self) -> list[dict[str, Any]]:
        """The unfinished runs, each with the fields of the form that quotes what it still lacks."""

        def typed(options: dict[str, Any]) -> dict[str, str]:
            return {
                name: "\n".join(value) if isinstance(value, list) else str(value)
                for name, value in options.items()
                if value is not None
            }

        runs = unfinished_runs(self.round, self.findings.figures)
        return [run | {"form": typed(run["options"] | {"retry": True})} for run in runs]

    @property
    def lists(self) -> dict[str, str]:
        """The further lists of items that this round has to read."""
        names = {"cascade": "Dialogues that broke down", "rifts": "Wrong answers"}
        return {key: label for key, label in names.items() if self.findings.data.get(key)}

    def items_to_read(self, show: str, model: str) -> tuple[str, list[int]]:
        """Picks the items that a reading page shows, and returns its heading and their keys."""
        if show == "disagreements" and model in self.labels.models:
            return f"Where the model {model} differs from the people", list(disagreements(self.labels, model))
        if show == "cascade" and show in self.lists:
            step = next(each for each in self.findings.figures if each.subject.measure == Measure.CASCADE)
            broken = broke_down(self.labels, step.source.name)
            return self.lists[show], [pk for pk, item in self.labels.items.items() if item.dialogue in broken]
        if show == "rifts" and show in self.lists:
            scorer = scorer_for(self.labels, scored_systems(self.round), benchmark(self.round.study))
            return self.lists[show], scorer.wrong_answers()
        return "Dialogues with their labels", list(self.labels.items)


class QualificationView(RoundView):
    """Such a round is about its candidates, and says nothing about its items."""

    @cached_property
    def findings(self) -> Findings:
        return Findings(data={"qualification": qualification_of(self.round)})

    @property
    def notes(self) -> list[str]:
        return [terms_of(self.round)]

    @property
    def tables(self) -> list[Table]:
        rows = [
            [each["worker"], f"{int(each['score'])}%", "yes" if each["passed"] else "no"]
            for each in self.findings.data["qualification"]["candidates"]
        ]
        caption = "Candidates. An answer that isn't given yet counts as wrong"
        return [Table(caption, ["Worker", "Right", "Passed"], rows)] * bool(rows)

    @cached_property
    def charts(self) -> dict[str, SafeString]:
        return {}


def view_of(rated: Round) -> RoundView:
    return QualificationView(rated) if rated.pass_mark else RoundView(rated)


def round_views(study: Study) -> list[RoundView]:
    return [view_of(rated) for rated in study.rounds.all()]


def study_tables(study: Study) -> list[Table]:
    return [table for table in [forecasters_table(study), measures_table(study)] if table.rows]


def ratings_data(study: Study) -> dict[str, Any]:
    return {
        "rounds": [view.data for view in round_views(study)],
        "measures": {name: asdict(each) for name, each in measures(study).items()},
        "simulated": study.simulated,
    }


def full_report(study: Study) -> str:
    sections = [
        render_to_string("evaluation/round.html", {"view": view, "round": view.round})
        for view in round_views(study)
    ]
    return report_html(
        study, [*sections, render_to_string("evaluation/tables.html", {"tables": study_tables(study)})]
    )
