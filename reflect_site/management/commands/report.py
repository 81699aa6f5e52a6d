from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.lib.atomic_files import write_whole
from collection.studies.catalog import find_study
from evaluation.ratings.presentation import full_report
from reflect_site.management.base import ReflectCommand


class Command(ReflectCommand):
    help = "Write one HTML page with what a paper must disclose."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")

    def handle(self, *args: Any, **options: Any) -> None:
        page = full_report(find_study(options["study"]))
        if options["output"] in {None, Path("-")}:
            self.stdout.write(page)
        else:
            write_whole(options["output"], [page])
            self.note(f"Wrote {options['output']}.")
