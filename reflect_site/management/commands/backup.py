from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from reflect_site.backups import back_up, dated_name
from reflect_site.management.base import ReflectCommand


class Command(ReflectCommand):
    help = "Copy the SQLite set-up into one file, while it runs."
    needs_database = False  # Readying it would write to the home, whose disk may be full.

    def add_arguments(self, parser: ArgumentParser) -> None:
        where = parser.add_mutually_exclusive_group()
        where.add_argument("file", nargs="?", help="a file or a folder; by default, this folder")
        where.add_argument("-o", "--output", metavar="FILE", help="the same, as for `export`")

    def handle(self, *args: Any, **options: Any) -> None:
        name = options["file"] or options["output"] or "."
        path = Path(name)
        if path.is_dir() or name.endswith("/"):
            path.mkdir(mode=0o700, exist_ok=True)
            path /= dated_name("reflect")
        back_up(path)
        self.stdout.write(str(path))
