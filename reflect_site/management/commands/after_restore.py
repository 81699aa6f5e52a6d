from typing import Any

from collection.batches import hold_everything_outgoing
from reflect_site.management.base import ReflectCommand


class Command(ReflectCommand):
    help = "Hold what a restored backup would send again."

    def handle(self, *args: Any, **options: Any) -> None:
        batches, rows = hold_everything_outgoing()
        self.stdout.write(f"Platform batches paused: {batches}. Bonuses and messages left to you: {rows}.")
