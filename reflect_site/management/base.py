import argparse
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.core.management import BaseCommand, CommandError
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from collection.lib.errors import ReflectError
from reflect_site.database import ready_database


class ReflectCommand(BaseCommand):
    """Readies the database first, and turns a user's mistake into one plain message."""

    needs_database = True
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--force-color",
        "--no-color",
        "--pythonpath",
        "--settings",
        "--traceback",
        "--verbosity",
        "--version",
    }

    def execute(self, *args: Any, **options: Any) -> str | None:
        if self.needs_database:
            ready_database()
        try:
            return super().execute(*args, **options)
        except ReflectError as error:
            if not self._called_from_command_line:  # type: ignore[attr-defined]
                raise CommandError(str(error)) from error
            sys.exit(str(error))

    def note(self, message: str) -> None:
        self.stderr.write(message, style_func=str)

    def warn(self, message: str) -> None:
        self.stderr.write(message, style_func=self.style.WARNING)


def whole_number(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and low <= int(text) <= high):
            raise argparse.ArgumentTypeError(f"give a whole number from {low:,} to {high:,}")
        return int(text)

    return parse


def similarity(text: str) -> float:
    score = float(text)
    if math.isnan(score) or abs(score) > 1:
        raise argparse.ArgumentTypeError("give a cosine similarity, from -1 to 1")
    return score


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields the function that advances it."""
    columns = [*Progress.get_default_columns(), MofNCompleteColumn()]
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        yield partial(progress.advance, progress.add_task(title, total=total))
