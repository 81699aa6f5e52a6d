from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from collection.models import Worker
from collection.studies.catalog import find_study
from reflect_site.management.base import ReflectCommand
from reflect_site.services.worker_decisions import NO_REASON, worker_called


class WorkerCommand(ReflectCommand):
    """A command about one worker."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("id", help="the worker's id or pseudonym")

    def worker(self, options: dict[str, Any]) -> Worker:
        return worker_called(find_study(options["study"]), options["id"])


class StandingCommand(WorkerCommand):
    """A decision on a worker that can be undone."""

    decide: Callable[..., str]

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--undo", action="store_true", help="take the decision back")
        parser.add_argument("--reason", default=NO_REASON, help="kept with the decision")

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(self.decide(self.worker(options), undo=options["undo"], reason=options["reason"]))
