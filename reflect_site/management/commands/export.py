from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.studies import find_study
from collection.text import count_of
from quality.export.caveats import caveats
from quality.export.output import FORMATS, export_lines, write_whole
from quality.status import study_status
from reflect_site.management.base import ReflectCommand


class Command(ReflectCommand):
    help = "Write a study's data set."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
        parser.add_argument("--format", choices=list(FORMATS), default="reflect")

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        lines = export_lines(study, options["format"])
        if options["output"] in {None, Path("-")}:
            for line in lines:
                self.stdout.write(line)
        else:
            count = write_whole(Path(options["output"]), lines)
            self.note(f"Wrote {count_of(count, 'record')} to {options['output']}.")
        for caveat in caveats(study_status(study), options["format"]):
            self.warn(caveat)
