from typing import Any

from collection.batches.lifecycle import hold_everything_outgoing
from reflect_site.management.base import ReflectCommand


class Command(ReflectCommand):
    help = "Hold what a restored backup would send again."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(hold_everything_outgoing())
