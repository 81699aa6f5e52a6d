from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.studies.catalog import find_study
from reflect_site.management.base import ReflectCommand
from reflect_site.services.settings import settings_file


class Command(ReflectCommand):
    help = "Write a study's settings as YAML."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")

    def handle(self, *args: Any, **options: Any) -> None:
        self.write_out(settings_file(find_study(options["study"])), options["output"])
