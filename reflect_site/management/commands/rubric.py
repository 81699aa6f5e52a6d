from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.lib.text import count_of
from collection.lib.yaml_files import read_limited
from evaluation.ratings.rubrics import store_rubric_file
from reflect_site.management.base import ReflectCommand


class Command(ReflectCommand):
    help = "Add or update a rubric from a YAML file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        rubric = store_rubric_file(read_limited(Path(options["file"])), str(options["file"]))
        self.stdout.write(
            f"Stored the rubric {rubric}, with {count_of(rubric.criteria.count(), 'criterion', 'criteria')}."
        )
