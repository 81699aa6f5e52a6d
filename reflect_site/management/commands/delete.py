from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.batches.removal import delete_dialogues, dialogues_from, find_dialogues
from collection.lib.text import count_of
from collection.studies.catalog import find_study
from reflect_site.management.base import ReflectCommand
from reflect_site.services.deletion import delete_study


class Command(ReflectCommand):
    help = "Delete a study, or dialogues that nobody has seen."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        part = parser.add_mutually_exclusive_group()
        part.add_argument("--dialogue", action="append", metavar="ID", help="only this dialogue; repeatable")
        part.add_argument("--upload", metavar="FILE", help="only the dialogues that this file added")
        parser.add_argument("--yes", action="store_true", help="don't ask for the study's name")

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        if options["dialogue"] is not None:
            dialogues = find_dialogues(study, options["dialogue"])
        elif options["upload"] is not None:
            dialogues = dialogues_from(study, Path(options["upload"]).name)
        else:
            question = f"This deletes all that {study.name} holds, for good. Type its name to go on:"
            delete_study(study, typed_name=study.name if options["yes"] else self.ask(question))
            self.stdout.write(f"Deleted {study.name}.")
            return
        self.stdout.write(f"Deleted {count_of(delete_dialogues(study, dialogues, actor=None), 'dialogue')}.")
