from collection.batches.lifecycle import resume_batch
from collection.models import Batch
from reflect_site.management.batch_command import BatchCommand


class Command(BatchCommand):
    help = "Go on after a pause, or after mending what stopped a batch."
    also_stopped = True

    def change(self, batch: Batch) -> None:
        resume_batch(batch, actor=None)
