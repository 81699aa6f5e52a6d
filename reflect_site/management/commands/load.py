from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.loading.files import read_file
from collection.loading.options import read_options
from collection.models import Batch, StageNumber
from collection.studies.catalog import find_study
from collection.studies.selection import configure_selection
from reflect_site.management.base import ReflectCommand
from reflect_site.management.commands import select
from reflect_site.services.loading import Loaded, load


class Command(ReflectCommand):
    help = "Store a file's dialogues or finished work in a study, and pick base turns."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="its name; a new name makes a new study")
        parser.add_argument("file", type=Path, help="JSON, JSON Lines, CSV, TSV or xlsx")
        parser.add_argument("--dry-run", action="store_true", help="show what would be stored")
        parser.add_argument(
            "--replace", action="store_true", help="take the place of dialogues with the same ids"
        )
        add_reading_arguments(parser)
        parser.add_argument("--stage", type=int, choices=StageNumber.values, help="of MTurk batch results")
        select.add_selection_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        contents = read_file(
            Path(options["file"]), read_options(options["encoding"], options["column"], options["stage"])
        )
        name = Path(options["file"]).name
        loaded = load(
            options["study"], contents, source=name, replace=options["replace"], dry_run=options["dry_run"]
        )
        self.tell(loaded)
        if options["dry_run"]:
            return
        study = find_study(options["study"])
        configure_selection(study, **select.selection_settings(options))
        select.select_with_progress(self, study)
        if loaded.added and study.batches.filter(status=Batch.Status.OPEN).exists():
            self.note("To add them to the open links, run both launch commands again, with the same options.")

    def tell(self, loaded: Loaded) -> None:
        for note in loaded.notes:
            self.warn(note)
        if loaded.clashes:
            self.warn(
                "To put the mended dialogues in place of the stored ones, load the file again with --replace."
            )
        self.stdout.write(loaded.summary)


def add_reading_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--encoding", default="utf-8", help="of a text file (default: utf-8)")
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="FIELD=NAME",
        help="the file's name for a field; repeatable",
    )
