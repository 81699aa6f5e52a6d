from argparse import ArgumentParser
from typing import Any

from reflect_site.management.worker_command import WorkerCommand
from reflect_site.services.worker_decisions import erase, erasure_warning


class Command(WorkerCommand):
    help = "Erase the text and id of a worker who has withdrawn consent."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--yes", action="store_true", help="don't ask for the worker's pseudonym")

    def handle(self, *args: Any, **options: Any) -> None:
        worker = self.worker(options)
        question = f"{erasure_warning(worker)} Type {worker.pseudonym} to go on, or use --yes:"
        typed = worker.pseudonym if options["yes"] else self.ask(question)
        self.stdout.write(erase(worker, typed_pseudonym=typed))
