from argparse import ArgumentParser
from typing import Any

from collection.studies.catalog import find_study
from evaluation.draws import SPLITS
from evaluation.models import MOST_CANDIDATES
from evaluation.models.rounds import RATING_STAGE
from evaluation.ratings.rounds import find_round
from reflect_site.management.base import whole_number
from reflect_site.management.launch_command import LaunchCommand
from reflect_site.services.launching import plan_rating


class Command(LaunchCommand):
    help = "Open a round in which workers rate systems' responses."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--rubric", help="ssi (the default), inference, grounding, rifts or your own")
        parser.add_argument("--systems", metavar="A,B", help="default: original,reflect")
        parser.add_argument(
            "--round",
            type=whole_number(1, 30_000),
            metavar="N",
            help="offer what round N still lacks; with --limit, a random sample of its items",
        )
        parser.add_argument(
            "--raters",
            type=whole_number(1, MOST_CANDIDATES),
            metavar="N",
            help="for each item (default: the rubric's)",
        )
        parser.add_argument("--speaker", default="", metavar="NAME", help="label every turn of this speaker")
        parser.add_argument("--split", choices=SPLITS, default="", help="only this split's dialogues")
        parser.add_argument(
            "--every-item",
            action="store_true",
            help="rate all responses or inferences, not one for each context",
        )
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        plan = plan_rating(
            self.request(find_study(options["study"]), RATING_STAGE, options),
            rubric=options["rubric"] or "ssi",
            systems=[name.strip() for name in options["systems"].split(",")] if options["systems"] else [],
            round_number=options["round"],
            budget=options["budget"],
            **{name: options[name] for name in ("raters", "speaker", "split", "every_item")},
        )
        if options["round"] and options["rubric"]:
            rated = find_round(plan.study, options["round"])
            if rated.rubric != options["rubric"]:
                self.warn(
                    f"{rated} keeps its own rubric. Leave out --round to open one for {options['rubric']}."
                )
        for warning in plan.round.warnings() if plan.round else []:
            self.warn(warning)
        if twin := plan.round and plan.round.earlier_twin():
            self.warn(f"{twin} rates the same systems. `--round {twin.number}` offers what it still lacks.")
            if plan.total_cents:
                self.confirm("Pay for another round?", assume_yes=options["yes"], cost=plan.total)
        self.open_plan(plan, options)
