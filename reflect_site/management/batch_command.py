from argparse import ArgumentParser
from typing import Any

from collection.batches.lifecycle import running_batches
from collection.models import Batch
from collection.studies.catalog import find_study
from reflect_site.management.base import ReflectCommand, whole_number


class BatchCommand(ReflectCommand):
    """Changes a study's batches: all that are not closed, or those named."""

    also_stopped = False
    drafts = False

    def change(self, batch: Batch) -> None:
        raise NotImplementedError

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--stage", type=whole_number(1, 9), help="only this stage's batches")
        parser.add_argument("--batch", type=whole_number(1, 10**9), metavar="N", help="only this batch")

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        batches = running_batches(
            study,
            stage=options["stage"],
            batch_id=options["batch"],
            also_stopped=self.also_stopped,
            drafts=self.drafts,
        )
        for batch in batches:
            self.change(batch)
            self.stdout.write(f"{batch} is {batch.status}.")
        if any(batch.on_platform for batch in batches):
            self.note("The next background job tells the platform. `reflect sweep` does it now.")
