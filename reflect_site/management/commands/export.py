from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.lib.text import count_of
from collection.studies.catalog import find_study
from quality.export.caveats import caveats
from quality.export.output import FORMATS, export_lines, write_export
from quality.reports.status import study_status
from reflect_site.management.base import ReflectCommand


class Command(ReflectCommand):
    help = "Write a study's data set."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument(
            "-o",
            "--output",
            type=Path,
            metavar="FILE",
            help="a file, or a release's folder (default: standard output)",
        )
        parser.add_argument("--format", choices=list(FORMATS), default="reflect")

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        if options["output"] in {None, Path("-")}:
            for line in export_lines(study, options["format"]):
                self.stdout.write(line)
        else:
            count = write_export(study, options["format"], Path(options["output"]))
            self.note(f"Wrote {count_of(count, 'record')} to {options['output']}.")
        for caveat in caveats(study_status(study), options["format"]):
            self.warn(caveat)
