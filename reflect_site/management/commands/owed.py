from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.lib.errors import ReflectError
from collection.lib.money import format_money
from collection.lib.spreadsheets import csv_lines
from collection.models import Payout, Study
from collection.pay.owed import owed_cents
from collection.pay.payouts import (
    find_payout,
    make_payout,
    mark_paid,
    payout_to_mark,
    sheet_table,
    unmark_paid,
)
from collection.studies.catalog import find_study
from reflect_site.management.base import ReflectCommand, whole_number


class Command(ReflectCommand):
    help = "Write what each worker of a link batch is owed, as CSV."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
        parser.add_argument(
            "--mark-paid",
            action="store_true",
            help="record the last sheet that isn't paid, or else a new one, as paid",
        )
        parser.add_argument("--payout", type=whole_number(1, 10**9), metavar="N", help="the stored sheet N")
        parser.add_argument("--unmark", action="store_true", help="take back the mark of --payout N")

    def handle(self, *args: Any, **options: Any) -> None:
        study, path = find_study(options["study"]), options["output"]
        if options["unmark"]:
            if options["mark_paid"] or not options["payout"]:
                raise ReflectError("--unmark needs --payout N, and no --mark-paid.")
            unmark_paid(find_payout(study, options["payout"]), actor=None)
            self.stdout.write(f"Payout {options['payout']} is owed again.")
            return
        if options["payout"]:
            payout: Payout | None = find_payout(study, options["payout"])
        else:
            payout = (payout_to_mark if options["mark_paid"] else make_payout)(study, actor=None)
        if payout is None and path and (kept := paid_sheet_in(Path(path), study)):
            raise ReflectError(f"Nothing is owed. {path} holds {kept}, which is paid, and stays as it is.")
        # No lock is held while the sheet is read. If it can't be written, nothing is marked.
        self.write_out(sheet_text(study, payout), path)
        if payout is None:
            self.note("Nothing is owed.")
        elif options["mark_paid"]:
            mark_paid(payout, actor=None)
            self.note(
                f"{payout}, of {payout.total}, is recorded as paid. "
                f"`--payout {payout.number} --unmark` undoes that."
            )
            if newer := owed_cents(study):
                self.note(f"Newer work is still owed {format_money(newer, study.currency)}.")
        elif payout.state == Payout.State.OPEN:
            self.note(
                f"This is {payout}, of {payout.total}. "
                f"Once it is paid, add `--payout {payout.number} --mark-paid`."
            )
        else:
            self.warn(f"This is {payout}. Don't pay from it: it is {payout.get_state_display().lower()}.")


def sheet_text(study: Study, payout: Payout | None) -> str:
    return "".join(csv_lines(sheet_table(study, payout)))


def paid_sheet_in(path: Path, study: Study) -> Payout | None:
    last = study.payouts.filter(state=Payout.State.PAID).last()
    return last if last and path.is_file() and path.read_bytes() == sheet_text(study, last).encode() else None
