from argparse import ArgumentParser
from typing import Any

from collection.lib.errors import ReflectError
from collection.lib.text import count_of
from collection.models import Study
from collection.studies.catalog import find_study
from quality.export.caveats import caveats
from quality.export.omissions import omissions
from quality.export.output import FORMATS, check_credit, export_lines, write_export
from quality.export.splits import SPLIT_CHOICES
from quality.reports.status import study_status
from reflect_site.management.base import ReflectCommand


class Command(ReflectCommand):
    help = "Write a study's data set."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument(
            "-o",
            "--output",
            metavar="FILE",
            help=(
                "a file; or a folder, for a release or a file for each training split "
                "(default: standard output)"
            ),
        )
        parser.add_argument("--format", choices=list(FORMATS), default="reflect", help="default: %(default)s")
        parser.add_argument(
            "--split", choices=SPLIT_CHOICES, default="", help="the training examples that one file gets"
        )
        parser.add_argument(
            "--no-inferences", action="store_true", help="the same as --format training_plain"
        )
        parser.add_argument("--creator", default="", help="who made it, for a release")
        parser.add_argument("--url", default="", help="where it will be published, for a release")

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        if options["no_inferences"] and options["format"] not in {"reflect", "training", "training_plain"}:
            raise ReflectError("--no-inferences applies only to the training format.")
        name, output = (
            "training_plain" if options["no_inferences"] else options["format"],
            str(options["output"] or "-"),
        )
        self.write(study, name, output, options)
        for note in omissions(study, name, options["split"]) + caveats(study_status(study), name):
            self.warn(note)

    def write(self, study: Study, name: str, output: str, options: dict[str, Any]) -> None:
        credit = {key: options[key] for key in ("creator", "url")}
        if output == "-":
            check_credit(name, **credit)
            for line in export_lines(study, name, options["split"]):
                self.stdout.write(line)
        else:
            count = write_export(study, name, output, options["split"], **credit)
            self.note(f"Wrote {count_of(count, 'record')} to {output}.")
