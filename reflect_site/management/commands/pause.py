from collection.batches.lifecycle import pause_batch
from collection.models import Batch
from reflect_site.management.batch_command import BatchCommand


class Command(BatchCommand):
    help = "Stop recruiting for a while."

    def change(self, batch: Batch) -> None:
        pause_batch(batch, actor=None)
