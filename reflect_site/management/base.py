import argparse
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from collection.lib.atomic_files import write_whole
from collection.lib.errors import ReflectError
from reflect_site.database import ready_database

# What to type at a terminal, for each code of `ReflectError`.
ADVICE = {
    "bad_model": "`--model` names it.",
    "currency": "--budget does that.",
    "max_tokens": "--max-tokens sets them.",
    "name": "--name does that.",
    "no_contexts": "Choose others with --systems.",
    "no_forecasts": "`reflect forecast` does either.",
    "needs_path": "Give it one with -o.",
    "no_batch": "`reflect status` lists them.",
    "seen": "`reflect withdraw` does that.",
}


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
            message = f"{error} {ADVICE.get(error.code, '')}".strip()
            if not self._called_from_command_line:  # type: ignore[attr-defined]
                raise CommandError(message) from error
            sys.exit(message)

    def ask(self, question: str) -> str:
        self.stderr.write(f"{question} ", style_func=str, ending="")
        self.stderr.flush()
        answer = sys.stdin.readline()
        if not answer.endswith("\n"):  # Nobody typed a line, so the question's line is still open.
            self.note("")
        return answer.strip()

    def agrees(self, question: str) -> bool:
        return self.ask(f"{question} [y/N]").lower() in {"y", "yes"}

    def write_out(self, text: str, path: Path | None) -> None:
        """Writes to the file, or to standard output where there is none or it is `-`."""
        if path is None or Path(path) == Path("-"):
            self.stdout.write(text)
        else:
            write_whole(Path(path), [text])
            self.note(f"Wrote {path}.")

    def write_table(self, rows: list[list[str]], indent: str = "") -> None:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            self.stdout.write(indent + "  ".join(map(str.ljust, row, widths)).rstrip())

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
