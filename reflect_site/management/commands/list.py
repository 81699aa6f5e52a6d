from argparse import ArgumentParser
from typing import Any

from collection.lib.money import format_money
from reflect_site.management.base import ReflectCommand
from reflect_site.services.overview import summaries


class Command(ReflectCommand):
    help = "Show the studies, with their progress."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--all", action="store_true", help="also list archived studies")

    def handle(self, *args: Any, **options: Any) -> None:
        rows = [
            [
                f"{each.study}{' (archived)' if each.study.archived else ''}",
                *(
                    f"{n:,}"
                    for n in (each.dialogues, each.dialogues_answered, each.responses, each.open_batches)
                ),
                format_money(each.spending.committed_cents, each.study.currency),
            ]
            for each in summaries(archived=options["all"])
        ]
        if rows:
            self.write_table(
                [["Study", "Dialogues", "Through Stage 1", "Responses", "Open batches", "Committed"], *rows]
            )
        else:
            self.note("There is no study to list. `reflect load` makes one.")
