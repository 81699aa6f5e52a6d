from argparse import ArgumentParser
from typing import Any

from collection.studies.catalog import find_study
from reflect_site.management.base import ReflectCommand
from reflect_site.services.deletion import archive_study


class Command(ReflectCommand):
    help = "Take a finished study out of the lists, and keep its data."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--undo", action="store_true", help="bring it back")

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        archive_study(study, archived=not options["undo"])
        self.stdout.write(f"{study.name} is {'back' if options['undo'] else 'archived'}.")
