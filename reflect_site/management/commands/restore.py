from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from reflect_site.backups import restore
from reflect_site.management.base import ReflectCommand


class Command(ReflectCommand):
    help = "Put a backup in place of the SQLite set-up, keeping what it replaces."
    needs_database = False  # It may be damaged.

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        restored = restore(options["file"])
        self.stdout.write(f"Restored {options['file']}. {restored.held}")
        if restored.replaced:
            self.stdout.write(f"What it replaced is in {restored.replaced}, which can be restored in turn.")
