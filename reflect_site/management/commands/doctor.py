from argparse import ArgumentParser
from typing import Any

from collection.lib.errors import ReflectError
from collection.lib.text import count_of
from reflect_site.health import CHECKS, run_checks
from reflect_site.management.base import ReflectCommand


class Command(ReflectCommand):
    help = "Check the set-up, and say how to mend what is wrong."
    needs_database = False  # That is one of its checks.

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--only", choices=[name.lower() for name in CHECKS], help="run one check")

    def handle(self, *args: Any, **options: Any) -> None:
        faults = 0
        for verdict, name, detail in run_checks(options["only"]):
            faults += verdict != "ok"
            self.stdout.write(f"{verdict:<6}{name:<12}" + detail.replace("\n", "\n" + " " * 18))
        if faults:
            raise ReflectError(f"{count_of(faults, 'check')} failed.")
