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
        parser.add_argument("--with-deleted", action="store_true", help="keep studies that have been deleted")

    def handle(self, *args: Any, **options: Any) -> None:
        restored = restore(options["file"], with_deleted=options["with_deleted"])
        self.stdout.write(f"Restored {options['file']}. {restored.told}")
        if restored.replaced:
            self.stdout.write(f"What it replaced is in {restored.replaced}, which can be restored in turn.")
