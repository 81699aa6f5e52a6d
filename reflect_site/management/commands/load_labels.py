from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.loading.containers import bytes_of
from collection.loading.options import read_options
from collection.studies.catalog import find_study
from evaluation.ratings.label_files import load_labels, mappable_fields
from evaluation.ratings.rubrics import find_rubric
from reflect_site.management.base import ReflectCommand
from reflect_site.management.commands.load import add_reading_arguments


class Command(ReflectCommand):
    help = "Store labels that were made elsewhere."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument(
            "file", type=Path, help="with dialogue_id, turn, rater and a column for each criterion"
        )
        parser.add_argument("--rubric", required=True)
        parser.add_argument(
            "--round", type=int, metavar="N", help="the round that they join (default: the latest that fits)"
        )
        parser.add_argument(
            "--as-model", default="", metavar="NAME", help="they are this model's, and not people's"
        )
        parser.add_argument(
            "--pass-mark",
            type=int,
            metavar="PERCENT",
            help="they are a new qualification round's right answers",
        )
        parser.add_argument("--roster", default="", metavar="NAME", help="which those who pass it join")
        parser.add_argument(
            "--random-sample",
            action="store_true",
            help="its items were drawn at random, so people's labels can correct a model",
        )
        add_reading_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        study, rubric, path = (
            find_study(options["study"]),
            find_rubric(options["rubric"]),
            Path(options["file"]),
        )
        reading = read_options(
            options["encoding"], options["column"], None, own_fields=mappable_fields(rubric)
        )
        self.stdout.write(
            load_labels(
                study,
                rubric,
                bytes_of(path),
                str(path),
                reading,
                **{
                    name: options[name]
                    for name in ("as_model", "pass_mark", "roster", "random_sample", "round")
                },
            ).summary
        )
