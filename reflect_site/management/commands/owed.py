from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.db import transaction

from collection.lib.atomic_files import write_whole
from collection.lib.spreadsheets import csv_lines
from collection.lib.text import count_of
from collection.pay.owed import COLUMNS, owed_rows, take_owed_rows
from collection.studies.catalog import find_study
from reflect_site.management.base import ReflectCommand


class Command(ReflectCommand):
    help = "Write what each worker of a link batch is owed, as CSV."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
        parser.add_argument("--mark-paid", action="store_true", help="record this sheet's amounts as paid")

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        with transaction.atomic():  # If the sheet can't be written, nothing is marked.
            rows = take_owed_rows(study, actor=None) if options["mark_paid"] else owed_rows(study)
            lines = csv_lines([COLUMNS, *rows])
            if options["output"]:
                write_whole(options["output"], lines)
            else:
                self.stdout.write("".join(lines))
        if options["output"]:
            self.note(f"Wrote {count_of(len(rows), 'worker')} to {options['output']}.")
        if options["mark_paid"]:
            self.note("The amounts in the `owed` column are now recorded as paid.")
