from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.lib.text import count_of, first_few
from collection.loading.options import read_options
from collection.studies.catalog import find_study
from evaluation.generation.systems import read_outputs, store_outputs
from reflect_site.management.base import ReflectCommand
from reflect_site.management.commands.load import add_reading_arguments


class Command(ReflectCommand):
    help = "Store a file of responses as a system to rate."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("name")
        parser.add_argument("file", type=Path, help="JSON Lines or CSV, with dialogue_id and response")
        add_reading_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        reading = read_options(options["encoding"], options["column"], None)
        outputs = read_outputs(study, Path(options["file"]), reading)
        added = store_outputs(study, options["name"], outputs)
        if empty := [each.dialogue.public_id for each in outputs if not each.text]:
            self.warn(
                f"Empty, and so not rated: {count_of(len(empty), 'reply', 'replies')} "
                f"({', '.join(first_few(empty))})."
            )
        self.stdout.write(f"Added {count_of(added, 'response')} to the system {options['name']}.")
