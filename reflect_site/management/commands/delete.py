from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.batches.removal import delete_dialogues, delete_upload, find_dialogues, find_upload
from collection.lib.text import count_of
from collection.studies.catalog import find_study
from reflect_site.management.base import ReflectCommand
from reflect_site.services.deletion import delete_study
from reflect_site.services.scrubbing import scrub_note


class Command(ReflectCommand):
    help = "Delete a study, or dialogues that nobody has seen."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        part = parser.add_mutually_exclusive_group()
        part.add_argument("--dialogue", action="append", metavar="ID", help="only this dialogue; repeatable")
        part.add_argument("--upload", metavar="FILE", help="only the dialogues that no other file holds")
        parser.add_argument("--yes", action="store_true", help="don't ask for the study's name")

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        if options["dialogue"] is not None:
            count = delete_dialogues(study, find_dialogues(study, options["dialogue"]), actor=None)
            self.stdout.write(f"Deleted {count_of(count, 'dialogue')}.")
        elif options["upload"] is not None:
            upload = find_upload(study, Path(options["upload"]).name)
            self.stdout.write(delete_upload(study, upload, actor=None))
        else:
            question = f"This deletes all that {study.name} holds, for good. Type its name to go on:"
            delete_study(study, typed_name=study.name if options["yes"] else self.ask(question))
            self.stdout.write(f"Deleted {study.name}.{scrub_note()}")
