from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError

from collection.errors import ReflectError
from collection.text import count_of
from reflect_site.health import CHECKS


class Command(BaseCommand):
    help = "Check the set-up, and say how to mend what is wrong."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--only", choices=[name.lower() for name in CHECKS], help="run one check")

    def handle(self, *args: Any, **options: Any) -> None:
        faults = 0
        for name, check in CHECKS.items():
            if options["only"] not in {None, name.lower()}:
                continue
            try:
                verdict, detail = "ok", check()
            except ReflectError as error:
                verdict, detail = "FAIL", str(error)
                faults += 1
            except DatabaseError:
                verdict, detail = "?", "can't be checked without the database"
            self.stdout.write(f"{verdict:<6}{name:<12}" + detail.replace("\n", "\n" + " " * 18))
        if faults:
            raise CommandError(f"{count_of(faults, 'check')} failed.")
