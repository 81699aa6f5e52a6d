import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.lib.atomic_files import write_whole
from collection.lib.spreadsheets import csv_lines
from collection.studies.catalog import find_study
from evaluation.figures.tables import as_text
from evaluation.ratings.export import rating_rows
from reflect_site.management.base import ReflectCommand
from reflect_site.services.results import ratings_data, round_views, study_tables


class Command(ReflectCommand):
    help = "Show the results of a study's rating rounds."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--json", action="store_true", help="print one JSON object")
        parser.add_argument("--csv", type=Path, metavar="FILE", help="also write every vote")

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        if options["csv"]:
            write_whole(Path(options["csv"]), csv_lines(rating_rows(study)))
        if options["json"]:
            self.stdout.write(json.dumps(ratings_data(study), indent=2))
            return
        views = round_views(study)
        self.stdout.write(str(study) if views else f"{study} has no rating round. `reflect rate` opens one.")
        for view in views:
            self.stdout.write("\n".join([f"\nRound {view.round.number}, {view.round.rubric}", *view.notes]))
            self.stdout.write(as_text(view.tables))
        self.stdout.write(as_text(study_tables(study)))
