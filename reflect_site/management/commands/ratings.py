import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.lib.atomic_files import write_whole
from collection.lib.spreadsheets import csv_lines
from collection.models import Study
from collection.studies.catalog import find_study
from evaluation.figures.tables import as_text
from evaluation.generation.measures import measures_table
from evaluation.grounding.forecast_scores import forecasters_table
from evaluation.ratings.export import rating_rows
from evaluation.ratings.rounds import find_round
from reflect_site.management.base import ReflectCommand
from reflect_site.services.results import RoundView, ratings_data, round_views, view_of


class Command(ReflectCommand):
    help = "Show the results of a study's rating rounds."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--round", type=int, metavar="N", help="only this round")
        parser.add_argument("--measures", action="store_true", help="also show the automatic measures")
        parser.add_argument("--json", action="store_true", help="print one JSON object")
        parser.add_argument("--csv", type=Path, metavar="FILE", help="also write every vote")

    def handle(self, *args: Any, **options: Any) -> None:
        study, number = find_study(options["study"]), options["round"]
        views = round_views(study) if number is None else [view_of(find_round(study, number))]
        if options["csv"]:
            write_whole(Path(options["csv"]), csv_lines(rating_rows(study, number)))
        if options["json"]:
            self.stdout.write(json.dumps(ratings_data(study, views), indent=2))
            return
        self.stdout.write(str(study) if views else f"{study} has no rating round. `reflect rate` opens one.")
        for view in views:
            self.stdout.write(answer_as_text(view))
        for view in (each for each in views if each.tables):
            self.stdout.write(f"\n{view.round.title}, in detail\n{as_text(view.tables)}")
        tables = [forecasters_table(study)] if number is None else []
        if options["measures"] or (number is None and lacks_ratings(study)):
            tables.append(measures_table(study))
        self.stdout.write(as_text(each for each in tables if each.rows))


def answer_as_text(view: RoundView) -> str:
    sentence, table, trust = view.answer
    lines = [f"\n{view.round.title} ({view.round.description})", sentence]
    lines += [as_text([table])] if table else []
    return "\n".join([*lines, "", *(f"{'!' if each.is_caution else '-'} {each.text}" for each in trust)])


def lacks_ratings(study: Study) -> bool:
    """Whether the automatic measures are all there is to say about the study, or one of its systems."""
    rated = {name for systems in study.rounds.values_list("systems", flat=True) for name in systems}
    replying = study.systems.exclude(style="draft").filter(holds_inferences=False)
    return not rated or replying.exclude(name__in=rated).exists()
