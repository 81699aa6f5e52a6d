from collection.batches.lifecycle import publish_batch
from collection.models import Batch
from reflect_site.management.batch_command import BatchCommand


class Command(BatchCommand):
    help = "Let a batch that was launched as a draft go out."
    drafts = True

    def change(self, batch: Batch) -> None:
        publish_batch(batch, actor=None)
