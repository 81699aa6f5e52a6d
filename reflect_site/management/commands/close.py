from collection.batches.lifecycle import close_batch
from collection.models import Batch
from reflect_site.management.batch_command import BatchCommand


class Command(BatchCommand):
    help = "Stop recruiting for good. Work under way is still taken and paid."

    def change(self, batch: Batch) -> None:
        close_batch(batch, actor=None)
