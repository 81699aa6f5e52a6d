import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.lib.errors import ReflectError
from collection.lib.text import count_of
from collection.studies.catalog import find_study
from quality.export.caveats import caveats
from quality.export.output import FORMATS, export_lines, write_export
from quality.export.training import PERCENT_IN_SPLIT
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
        parser.add_argument("--format", choices=list(FORMATS), default="reflect")
        parser.add_argument(
            "--split", choices=list(PERCENT_IN_SPLIT), default="", help="only this training split"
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
        if output == "-":
            for line in export_lines(study, name, options["split"]):
                self.stdout.write(line)
        else:
            if output.endswith(("/", os.sep)):
                Path(output).mkdir(exist_ok=True)
            credit = {key: options[key] for key in ("creator", "url")}
            count = write_export(study, name, Path(output), options["split"], **credit)
            self.note(f"Wrote {count_of(count, 'record')} to {options['output']}.")
        for caveat in caveats(study_status(study), options["format"]):
            self.warn(caveat)
