from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.studies.catalog import find_study
from reflect_site.management.base import ReflectCommand
from reflect_site.services.results import full_report


class Command(ReflectCommand):
    help = "Write one HTML page with what a paper must disclose."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")

    def handle(self, *args: Any, **options: Any) -> None:
        self.write_out(full_report(find_study(options["study"])), options["output"])
