from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from collection.models import StageNumber
from collection.studies.catalog import find_study
from reflect_site.management.launch_command import LaunchCommand
from reflect_site.services.launching import plan_launch


class Command(LaunchCommand):
    help = "Open a batch of one stage for workers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--stage", type=int, choices=StageNumber.values, required=True)
        parser.add_argument(
            "--hold-for-review",
            action=BooleanOptionalAction,
            help="the study's Stage 1 work waits for a reviewer before it moves on",
        )
        parser.add_argument(
            "--fill-gaps", action="store_true", help="ask only for what filtering left missing"
        )
        parser.add_argument(
            "--judgments-only", action="store_true", help="in Stage 2, ask for votes and no replies"
        )
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        request = self.request(find_study(options["study"]), options["stage"], options)
        plan = plan_launch([request], budget=options["budget"], hold_for_review=options["hold_for_review"])
        self.open_plan(plan, options)
