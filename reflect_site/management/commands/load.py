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
from reflect_site.services.loading import Loaded, load, sample

READING_OPTIONS = ["base_turn", "turn_separator", "one_dialogue", "skip_invalid", "time_zone"]


class Command(ReflectCommand):
    help = "Store a file's dialogues or finished work in a study, and pick base turns."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="its name; a new name makes a new study")
        parser.add_argument(
            "file", type=Path, help="JSON, JSON Lines, CSV, TSV, xlsx, Parquet, text, or a folder of them"
        )
        parser.add_argument("--dry-run", action="store_true", help="show what would be stored")
        parser.add_argument(
            "--replace", action="store_true", help="take the place of dialogues with the same ids"
        )
        parser.add_argument(
            "--keep-both", action="store_true", help="store other dialogues beside those with the same ids"
        )
        add_reading_arguments(parser)
        parser.add_argument(
            "--stage", type=int, choices=StageNumber.values, help="of a table of finished work"
        )
        parser.add_argument(
            "--turn-separator", metavar="S", help="what stands between turns, such as __eou__"
        )
        parser.add_argument("--one-dialogue", action="store_true", help="each file is one dialogue")
        parser.add_argument(
            "--skip-invalid", action="store_true", help="store the good records, and list the rest"
        )
        parser.add_argument(
            "--time-zone", metavar="ZONE", help="of times that name none, such as Europe/Berlin"
        )
        parser.add_argument("--language", metavar="CODE", help="set the workers' language")
        parser.add_argument("--responder", metavar="NAME", help="set the role that workers reply as")
        select.add_selection_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        more = {name: options[name] for name in READING_OPTIONS}
        reading = read_options(options["encoding"], options["column"], options["stage"], **more)
        contents, name = read_file(Path(options["file"]), reading), Path(options["file"]).resolve().name
        given = {
            key: options[key] for key in ("language", "responder", "min_turns") if options[key] is not None
        }
        loaded = load(
            options["study"],
            contents,
            source=name,
            replace=options["replace"],
            keep_both=options["keep_both"],
            dry_run=options["dry_run"],
            settings=given,
        )
        self.tell(loaded)
        if options["dry_run"]:
            for dialogue in loaded.first:
                self.stdout.write(f"\n{sample(dialogue)}")
            return
        study = find_study(options["study"])
        configure_selection(study, **select.selection_settings(options))
        select.select_with_progress(self, study)
        if loaded.added > loaded.replaced and study.batches.filter(status=Batch.Status.OPEN).exists():
            self.note(
                "To offer the new dialogues too, run both launch commands again, with the same options."
            )

    def tell(self, loaded: Loaded) -> None:
        for note in loaded.notes:
            self.warn(note)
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
