from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.db import transaction

from collection.lib.errors import ReflectError
from collection.lib.money import format_money
from collection.lib.spreadsheets import csv_lines
from collection.models import Payout, Study
from collection.pay.owed import owed_cents
from collection.pay.payouts import (
    discard_payout,
    find_payout,
    make_payout,
    mark_paid,
    open_payouts,
    unmark_paid,
)
from collection.pay.sheets import sheet_table
from collection.studies.catalog import find_study
from reflect_site.management.base import ReflectCommand, whole_number


class Command(ReflectCommand):
    help = "Write what each worker of a link batch is owed, as CSV."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
        parser.add_argument("--payout", type=whole_number(1, 10**9), metavar="N", help="the stored sheet N")
        change = parser.add_mutually_exclusive_group()
        change.add_argument(
            "--mark-paid", action="store_true", help="record the open payouts, or else a new one, as paid"
        )
        change.add_argument("--unmark", action="store_true", help="take back the mark of --payout N")
        change.add_argument(
            "--discard", action="store_true", help="drop --payout N, if nobody was paid from it"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        study, path = find_study(options["study"]), options["output"]
        if options["unmark"] or options["discard"]:
            if not options["payout"]:
                raise ReflectError("Name the sheet with --payout N.")
            change = unmark_paid if options["unmark"] else discard_payout
            change(find_payout(study, options["payout"]), actor=None)
            self.stdout.write(
                f"Payout {options['payout']} is {'owed again' if options['unmark'] else 'discarded'}."
            )
            return

        payouts = payouts_to_write(study, options["payout"], marking=options["mark_paid"])
        if not payouts and path and (kept := paid_sheet_in(Path(path), study)):
            raise ReflectError(f"Nothing is owed. {path} holds {names(kept)}, paid, and stays as it is.")

        # No lock is held while the sheet is read. If it can't be written, nothing is marked.
        self.write_out(sheet_text(study, payouts), path)
        if not payouts:
            self.note("Nothing is owed.")
        elif options["mark_paid"]:
            self.mark(study, payouts)
        else:
            self.describe(payouts)
        if payouts and study.workers.exclude(earlier_pay_to="").exists():
            self.warn("Some pay details were changed. Check those with a pay_to_changed_from before you pay.")

    def mark(self, study: Study, payouts: list[Payout]) -> None:
        with transaction.atomic():
            for payout in payouts:
                mark_paid(payout, actor=None)
        for payout in payouts:
            undo = f"`--payout {payout.number} --unmark` undoes that."
            self.note(f"{payout}, of {payout.total}, is recorded as paid. {undo}")
        if rest := owed_cents(study):
            self.note(f"Other work is still owed {format_money(rest, study.currency)}.")

    def describe(self, payouts: list[Payout]) -> None:
        first = payouts[0]
        if len(payouts) > 1:
            self.warn(
                f"This sheet joins {names(payouts)}. If you have paid from an earlier sheet, record that "
                "with `--payout N --mark-paid`, and write a new one. Once all is paid, add `--mark-paid`."
            )
        elif first.state == Payout.State.OPEN:
            self.note(
                f"This is {first}, of {first.total}. "
                f"Once it is paid, add `--payout {first.number} --mark-paid`."
            )
        else:
            self.warn(f"This is {first}. Don't pay from it: it is {first.get_state_display().lower()}.")


def payouts_to_write(study: Study, number: int | None, *, marking: bool) -> list[Payout]:
    """Marking takes the sheets that were handed out, so that newer work stays owed."""
    if number:
        return [find_payout(study, number)]
    if not (marking and open_payouts(study)):
        make_payout(study, actor=None)
    return open_payouts(study)


def names(payouts: list[Payout]) -> str:
    return " and ".join(map(str, payouts))


def sheet_text(study: Study, payouts: list[Payout]) -> str:
    return "".join(csv_lines(sheet_table(study, *payouts)))


def paid_sheet_in(path: Path, study: Study) -> list[Payout]:
    """The latest paid payouts, if the file is their sheet."""
    paid = list(study.payouts.filter(state=Payout.State.PAID)) if path.is_file() else []
    latest = (paid[-count:] for count in range(1, min(len(paid), 10) + 1))
    return next((each for each in latest if path.read_bytes() == sheet_text(study, each).encode()), [])
