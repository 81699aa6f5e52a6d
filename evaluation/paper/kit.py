"""The files of a study's paper kit."""

from collections.abc import Iterable
from typing import NamedTuple

from django.template.loader import render_to_string
from django.utils.text import slugify

from collection.lib.errors import Note
from collection.lib.spreadsheets import csv_lines
from collection.lib.text import count_of, first_few
from collection.lib.watching import Watcher
from collection.models import Study
from evaluation.figures import presentation
from evaluation.figures.collected import collection_figures
from evaluation.figures.drawing import as_pdf
from evaluation.figures.results import Result
from evaluation.grounding.findings import round_findings
from evaluation.paper import study_tables
from evaluation.paper.appendix import Appendix
from evaluation.paper.credits import SIMULATED
from evaluation.paper.floats import Caption, chart_floats
from evaluation.paper.methods import methods
from evaluation.paper.plates import Plate, collection_plates, round_plates
from evaluation.paper.round_tables import round_tables
from evaluation.paper.sheets import FigureSheet, Sheet
from evaluation.ratings.labels import read_labels
from quality.reports.disclosure import disclosure
from quality.reports.latex import UNSETTABLE, latex, self_contained

README = "README.md"


class Section(NamedTuple):
    """A part of main.tex. Its title and notes are LaTeX."""

    title: str
    notes: str
    inputs: list[str]


class Part(NamedTuple):
    """What an app above this one adds. Its methods are plain sentences, and its appendix is LaTeX."""

    title: str
    tables: list[Sheet]
    plates: list[Plate]
    methods: list[str]
    appendix: list[str]


class Kit:
    """Makes every file in memory, so that a failure leaves nothing half written."""

    def __init__(self, study: Study, watcher: Watcher, parts: Iterable[Part] = ()) -> None:
        self.study, self.files = study, dict[str, bytes]()
        # This tells the study from a namesake. Unlike its key, it is the same in an unpacked copy.
        self.study_made = study.created_at.isoformat(timespec="milliseconds")
        self.sections: list[Section] = []
        self.has_tests = False
        rounds = [each for each in study.rounds.all() if not each.pass_mark]
        watcher.start("Writing the paper kit", len(rounds) + 1)
        facts = disclosure(study)
        figures = list(collection_figures(study, facts.status))
        tables = [*study_tables.collection_tables(facts, figures), *study_tables.workers_table(facts)]
        self.add_section("The collection", "collection-", tables, collection_plates(facts, figures))
        results, added = [], list(parts)
        for part in added:
            self.add_section(part.title, f"{slugify(part.title)}-", part.tables, part.plates)
        for rated in rounds:
            watcher.advance(1)
            results.append(result := Result(read_labels(rated)))
            findings = round_findings(result)
            self.add_section(
                str(rated),
                f"round-{rated.number}-",
                round_tables(result, findings),
                round_plates(result, findings),
                [*findings.notes, *presentation.notes(result)],
            )
        self.add_section("Forecasts", "", study_tables.forecast_tables(study), [])
        self.add_section("Automatic measures", "", study_tables.measures_table(study), [])
        more = [each for part in added for each in part.methods]
        sentences = methods(facts, results, more, has_tests=self.has_tests)
        self.add("methods.tex", self_contained("".join(f"{latex(each)}\n" for each in sentences)))
        appendix = Appendix(facts, {each.title: each.appendix for each in added})
        self.add("appendix.tex", appendix.source)
        for name, text in appendix.texts.items():
            self.add(f"texts/{name}", text)
        context = {
            "study": study,
            "title": latex(str(study)),
            "sections": self.sections,
            "blanks": facts.blanks,
        }
        self.add("main.tex", self_contained(render_to_string("export/kit/main.tex", context)))
        self.add(README, render_to_string("export/kit/README.md", context))
        watcher.advance(1)

    def add(self, name: str, text: str) -> None:
        self.files[name] = text.encode(errors="replace")

    def add_section(
        self,
        title: str,
        prefix: str,
        tables: Iterable[Sheet],
        plates: Iterable[Plate],
        notes: Iterable[str] = (),
    ) -> None:
        simulated, inputs = self.study.simulated, []
        warning = SIMULATED * simulated
        # The study's name keeps the labels of two kits apart in one paper.
        own = slugify(self.study.name).replace("_", "-") or "study"
        for table in tables:
            name = prefix + table.name
            self.add(f"tables/{name}.tex", table.latex(f"tab:{own}:{name}", warning))
            head, *rows = table.rows()
            marked = [[*head, *["simulated"] * simulated], *([*row, *[True] * simulated] for row in rows)]
            self.add(f"tables/{name}.csv", "".join(csv_lines(marked)))
            self.has_tests |= isinstance(table, FigureSheet) and any(table.corrected_p.values())
            inputs.append(f"tables/{name}.tex")
        for plate in plates:
            name, drawn = prefix + plate.name, {}
            for number, part in enumerate(plate.parts(), start=1):
                file = f"charts/{name}{f'-part-{number}' * (number > 1)}.pdf"
                drawn[file] = as_pdf(part, simulated=simulated)
            self.files |= drawn
            self.add(
                f"charts/{name}.tex",
                chart_floats(Caption(f"fig:{own}:{name}", plate.caption, warning), [*drawn]),
            )
            inputs.append(f"charts/{name}.tex")
        if inputs:
            self.sections.append(Section(latex(title), "\n".join(map(latex, notes)), inputs))

    @property
    def summary(self) -> str:
        tables, charts = (sum(name.endswith(each) for name in self.files) for each in (".csv", ".pdf"))
        return f"{count_of(tables, 'table')}, {count_of(charts, 'chart')}, the methods and an appendix"

    @property
    def notes(self) -> list[Note]:
        mark = f"{UNSETTABLE}{{".encode()
        names = [name for name, content in self.files.items() if name.endswith(".tex") and mark in content]
        text = (
            f"pdflatex can't set some characters in {', '.join(first_few(names, 3))}, so they show as codes. "
            f"The kit's {README} says how to print them."
        )
        return [Note(text, "unsettable")] * bool(names)
