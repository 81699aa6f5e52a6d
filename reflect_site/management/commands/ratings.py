import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.lib.atomic_files import write_whole
from collection.lib.spreadsheets import csv_lines
from collection.studies.catalog import find_study
from evaluation.ratings.export import rating_rows
from evaluation.ratings.presentation import tables
from evaluation.ratings.results import Result, result_of
from reflect_site.management.base import ReflectCommand
from reflect_site.services.overview import ratings_data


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
        results = [result_of(each) for each in study.rounds.all()]
        self.stdout.write(
            str(study) if results else f"{study} has no rating round. `reflect rate` opens one."
        )
        for result in results:
            self.show(result)

    def show(self, result: Result) -> None:
        finished = f"{result.contexts_finished} of {result.contexts} contexts finished"
        self.stdout.write(f"\nRound {result.round}, {result.rubric}: {finished}")
        for table in tables(result):
            self.stdout.write(f"\n{table.caption}")
            self.write_table([table.head, *table.rows], indent="  ")
