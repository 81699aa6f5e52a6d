from argparse import ArgumentParser
from typing import Any

from reflect_site.management.base import ReflectCommand
from reflect_site.services.restoring import catch_up
from reflect_site.services.scrubbing import scrub, scrub_note


class Command(ReflectCommand):
    help = "Erase again what a restored backup brought back, and hold what it would send again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--with-deleted", action="store_true", help="keep studies that have been deleted")

    def handle(self, *args: Any, **options: Any) -> None:
        told = catch_up(with_deleted=options["with_deleted"])
        scrub()
        self.stdout.write(told + scrub_note())
