from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.loading.files import read_dialogues
from collection.loading.store import store_dialogues
from collection.selection import configure_selection
from collection.studies import ensure_study
from reflect_site.management.base import ReflectCommand
from reflect_site.management.commands import select


class Command(ReflectCommand):
    help = "Store a file's dialogues in a study, and pick their base turns."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="its name; a new name makes a new study")
        parser.add_argument("file", type=Path, help="JSON Lines, a JSON list, or an object keyed by id")
        select.add_selection_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        records = read_dialogues(options["file"])
        study = ensure_study(options["study"])
        result = store_dialogues(study, records)
        for note in result.notes():
            self.warn(note)
        self.stdout.write(result.summary(study))

        configure_selection(study, **select.selection_settings(options))
        select.select_with_progress(self, study)
        if result.added and study.batches.exists():
            self.note("To add them to the open links, run both launch commands again, with the same options.")
