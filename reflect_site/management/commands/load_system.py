from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.loading.options import read_options
from collection.studies.catalog import find_study
from evaluation.generation.systems import load_system
from reflect_site.management.base import ReflectCommand
from reflect_site.management.commands.load import add_reading_arguments


class Command(ReflectCommand):
    help = "Store a file of responses or inferences as a system to rate."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("name")
        parser.add_argument("file", type=Path, help="JSON Lines or CSV, with dialogue_id and response")
        add_reading_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        reading = read_options(options["encoding"], options["column"], None)
        loaded = load_system(study, options["name"], Path(options["file"]), reading)
        for note in loaded.notes:
            self.warn(note)
        self.stdout.write(loaded.summary)
