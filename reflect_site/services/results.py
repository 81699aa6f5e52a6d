"""The results of a study's rounds and systems, gathered for the command, the admin and the report."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, NamedTuple

from django.template.loader import render_to_string

from collection.lib.text import count_of
from collection.models import Study
from conversation.figures.results import TalkResults, talk_tables
from evaluation.figures import presentation
from evaluation.figures.agreement import disagreements
from evaluation.figures.answers import Answer, answer_of
from evaluation.figures.chart_choice import main_chart, round_charts
from evaluation.figures.charts import Chart, drawn_charts
from evaluation.figures.labellers import trust_notes
from evaluation.figures.presentation import Sections
from evaluation.figures.records import Figures, Measure
from evaluation.figures.results import Result
from evaluation.figures.tables import Table, credited
from evaluation.figures.trust import Remark
from evaluation.generation.measures import measures, measures_table
from evaluation.grounding.acts import broke_down
from evaluation.grounding.findings import Findings, round_findings
from evaluation.grounding.finishing import unfinished_runs
from evaluation.grounding.forecast_scores import forecasters_table
from evaluation.grounding.score import benchmark, scored_systems, scorer_for
from evaluation.models import Round
from evaluation.paper.model_settings import settings_table
from evaluation.ratings.labels import read_labels
from evaluation.ratings.qualification import qualification_of, terms_of
from evaluation.ratings.rounds import find_round
from quality.reports.html import report_html


class DrawnChart(NamedTuple):
    name: str
    title: str
    svg: str  # People's text in it is escaped.
    is_main: bool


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
        own = {"name": self.round.name, "answer": self.answer.sentence, "notes": self.notes}
        return self.result.data | self.findings.data | own | {"all_figures": figures}

    @property
    def notes(self) -> list[str]:
        return [*self.findings.notes, *presentation.notes(self.result), *trust_notes(self.result)]

    @cached_property
    def answer(self) -> Answer:
        answer = answer_of(self.result, Figures(self.findings.figures), self.chart_data)
        trust = [*answer.trust, *(Remark(note, is_caution=True) for note in self.findings.notes)]
        trust += map(Remark, presentation.notes(self.result))
        table = answer.table and self.credited(answer.table)
        return Answer(answer.sentence, table, sorted(trust, key=lambda each: not each.is_caution))

    def credited(self, table: Table) -> Table:
        return table._replace(caption=credited(table.caption, simulated=self.round.study.simulated))

    @property
    def sections(self) -> Sections:
        """The round's tables. A grounding study's own say what the general ones would, and more."""
        own = self.findings.tables
        found = {"Grounding": own} if own else presentation.item_sections(self.result)
        found |= presentation.labeller_sections(self.result)
        return {heading: list(map(self.credited, tables)) for heading, tables in found.items() if tables}

    @property
    def tables(self) -> list[Table]:
        return [table for tables in self.sections.values() for table in tables]

    @cached_property
    def chart_data(self) -> dict[str, Chart]:
        return {
            name: each._replace(title=credited(each.title, simulated=self.round.study.simulated))
            for name, each in (self.findings.charts or round_charts(self.result)).items()
        }

    @cached_property
    def charts(self) -> list[DrawnChart]:
        """The charts that have room to be drawn."""
        charts, main = self.chart_data, main_chart(self.chart_data)
        drawn = drawn_charts(charts, simulated=self.round.study.simulated)
        return [DrawnChart(name, charts[name].title, svg, name == main) for name, svg in drawn.items()]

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

        runs = [] if self.round.deleted else unfinished_runs(self.round, self.findings.figures)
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

    @cached_property
    def answer(self) -> Answer:
        candidates = self.findings.data["qualification"]["candidates"]
        terms = list(map(Remark, self.notes))
        if not candidates:
            return Answer("No candidate has taken it yet.", None, terms)
        rows = [
            [each["worker"], f"{int(each['score'])}%", "yes" if each["passed"] else "no"]
            for each in candidates
        ]
        caption = "Candidates. An answer that isn't given yet counts as wrong"
        passed = sum(each["passed"] for each in candidates)
        sentence = f"{passed:,} of {count_of(len(rows), 'candidate')} passed."
        return Answer(sentence, Table(caption, ["Worker", "Right", "Passed"], rows), terms)

    @property
    def sections(self) -> Sections:
        return {}

    @cached_property
    def chart_data(self) -> dict[str, Chart]:
        return {}


def view_of(rated: Round) -> RoundView:
    return QualificationView(rated) if rated.pass_mark else RoundView(rated)


def round_views(study: Study, number: int | None = None) -> list[RoundView]:
    rounds = study.rounds.all() if number is None else [find_round(study, number)]
    return [view_of(rated) for rated in rounds]


def study_tables(study: Study) -> list[Table]:
    return [table for table in [forecasters_table(study), measures_table(study)] if table.rows]


def ratings_data(study: Study, views: Sequence[RoundView] | None = None) -> dict[str, Any]:
    return {
        "rounds": [view.data for view in (round_views(study) if views is None else views)],
        "measures": {name: asdict(each) for name, each in measures(study).items()},
        "simulated": study.simulated,
        **({"conversations": TalkResults(study).data} if study.has_talks else {}),
    }


def full_report(study: Study) -> str:
    sections = [
        render_to_string("evaluation/round.html", {"view": view, "round": view.round})
        for view in round_views(study)
    ]
    tables = [
        each for each in [*talk_tables(study), *study_tables(study), settings_table(study)] if each.rows
    ]
    return report_html(study, [*sections, render_to_string("evaluation/tables.html", {"tables": tables})])
