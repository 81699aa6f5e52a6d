from argparse import ArgumentParser
from typing import Any

from collection.batches.removal import find_dialogues, reinstate_dialogues, withdraw_dialogues
from collection.lib.text import count_of
from collection.studies.catalog import find_study
from reflect_site.management.base import ReflectCommand


class Command(ReflectCommand):
    help = "Give dialogues no further work, and keep what they have."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--dialogue", action="append", required=True, metavar="ID", help="repeatable")
        parser.add_argument("--undo", action="store_true", help="let the next launch offer them again")

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        change, done = (
            (reinstate_dialogues, "Reinstated") if options["undo"] else (withdraw_dialogues, "Withdrew")
        )
        count = change(study, find_dialogues(study, options["dialogue"]), actor=None)
        self.stdout.write(f"{done} {count_of(count, 'dialogue')}.")
