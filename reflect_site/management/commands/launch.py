from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from collection.models import StageNumber
from collection.studies.catalog import find_study
from quality.gaps import quotes_for
from reflect_site.management.launch_command import LaunchCommand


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
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        [quote] = quotes_for(
            [self.draft(study, options, stage=options["stage"], fills_gaps=options["fill_gaps"])]
        )

        def set_hold() -> None:
            if options["hold_for_review"] is not None:
                study.hold_for_review = options["hold_for_review"]
                study.save(update_fields=["hold_for_review"])

        self.open(quote, options, set_hold)
