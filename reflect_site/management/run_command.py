import json
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from collection.lib.watching import Watcher
from collection.lib.yaml_files import read_limited
from collection.loading.containers import decoded
from collection.studies.catalog import find_study
from reflect_site.management.base import ReflectCommand, progress_bar
from reflect_site.services.runs import RUNS, carry_out


class TerminalWatcher(Watcher):
    how_to_agree = "To go on without being asked, add --yes."

    def __init__(self, command: ReflectCommand, *, only_estimate: bool, confirmed: bool) -> None:
        super().__init__(only_estimate=only_estimate, confirmed=confirmed)
        self.command, self.bars = command, ExitStack()
        self.step: Callable[[int], None] = lambda steps: None

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.command.note(text)
        super().note(text)

    def agrees(self) -> bool:
        return self.confirmed or self.command.agrees("Go on?")

    def start(self, title: str, total: int) -> None:
        self.bars.close()
        self.step = self.bars.enter_context(progress_bar(title, total))

    def advance(self, steps: int) -> None:
        self.step(steps)


class RunCommand(ReflectCommand):
    """Its flags are the options that its run declares."""

    kind: str

    def __init_subclass__(cls) -> None:
        cls.help = RUNS[cls.kind].help

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        for each in RUNS[self.kind].options.declared():
            how: dict[str, Any] = {"action": "store_true"}
            if each.kind is not bool:
                placeholder = (
                    "N" if each.kind in {int, float} else "FILE" if each.long or each.is_path else None
                )
                how = {
                    "action": "append" if each.kind is list else "store",
                    "metavar": placeholder,
                    "choices": each.choices or None,
                    "required": each.required,
                }
            usual = f" (default: {each.default})" if each.default and each.kind is not bool else ""
            parser.add_argument(
                f"--{each.name.replace('_', '-')}", help=f"{each.help}{usual}".replace("%", "%%"), **how
            )
        parser.add_argument("--json", action="store_true", help="print one JSON object")
        parser.add_argument("--dry-run", action="store_true", help="only say what it would send")
        parser.add_argument("--yes", action="store_true", help="don't ask before calling an endpoint")

    def handle(self, *args: Any, **options: Any) -> None:
        given = {
            each.name: decoded(read_limited(Path(options[each.name])), "utf-8")
            if each.long and options[each.name]
            else options[each.name]
            for each in RUNS[self.kind].options.declared()
        }
        confirmed = options["yes"] or bool(options.get("local"))  # A local model costs nothing.
        watcher = TerminalWatcher(self, only_estimate=options["dry_run"], confirmed=confirmed)
        with watcher.bars:
            outcome = carry_out(self.kind, find_study(options["study"]), given, watcher)
        self.stdout.write(json.dumps(outcome.data, indent=2) if options["json"] else outcome.summary)
